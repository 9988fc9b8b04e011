site_name: isokern
site_description: Data-parallel kernels that give the same bits on the CPU, CUDA and OpenCL
site_dir: build/site
# So that the pages open from the disk too.
use_directory_urls: false
hooks: [scripts/manual/hooks.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.prune, navigation.sections, navigation.tabs]
  palette:
    primary: blue grey
    accent: deep orange

extra_css: [site.css]

markdown_extensions:
  - attr_list
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - autorefs
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            extensions: [scripts/manual/python_api.py:Docstrings]
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            filters: ["!^_", "^__(add|call|getitem|init|iter|len)__$"]
            group_by_category: false
            heading_level: 1
            inherited_members: true
            line_length: 90
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_toc: true

nav:
  - Start:
      - isokern: index.md
      - Why results differ: why.md
      - Installing: install.md
      - Tutorial: tutorial.md
  - Guides:
      - Train a PyTorch model: guides/pytorch.md
      - Work with event cameras: guides/event-cameras.md
      - Filter signals: guides/signals.md
      - Measure risk: guides/risk.md
      - Write portable kernels: guides/kernels.md
      - The guides' data: guides/data.md
  - Reference:
      - Basics:
          - contract.md
          - devices.md
          - opencl-and-webgpu.md
          - python.md
          - command-line.md
          - many-machines.md
          - limits.md
      - Formulas:
          - fused-kernels.md
          - mathematics.md
          - random.md
      - Arrays:
          - scans.md
          - statistics.md
          - sorting.md
          - scatter.md
          - products.md
      - PyTorch and JAX:
          - same-bits.md
          - frameworks.md
      - Signals:
          - signals.md
          - spectra.md
          - recursive-filters.md
          - signal-files.md
      - Event cameras:
          - events.md
          - event-filters.md
          - event-files.md
          - simulator.md
      - Copulas and risk:
          - copulas.md
          - risk.md
      - C++ kernels:
          - views.md
          - loops.md
          - teams.md
          - kokkos.md
  # scripts/manual/hooks.py adds the pages for Python and C++.
  - API:
      - api.md
  - Performance:
      - performance.md
      - performance-rows.md
  - Project:
      - Changelog: repository/CHANGELOG.md
      - Developing: repository/DEVELOPERS.md
