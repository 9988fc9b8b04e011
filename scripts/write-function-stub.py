"""Prints python/isokern/_functions.pyi, which shows type checkers the functions of the core's table."""

import inspect

from isokern._elementwise import FUNCTIONS

print('''"""Written by `make format` from the core's table of element-wise functions."""''')
print("\nfrom .typing import ArrayLike, ArrayT, DeviceLike")
for name, function in sorted(FUNCTIONS.items()):
    # The annotations are text, which a signature prints in quotes.
    signature = str(inspect.signature(function)).replace("'", "")
    summary = str(function.__doc__).partition("\n")[0]
    print(f'\ndef {name}{signature}:\n    """{summary}"""')
