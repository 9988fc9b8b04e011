"""The exceptions, each of which is also the built-in one that fits."""


class Error(Exception):
    """The base of every exception that isokern raises."""


class InvalidArgument(Error, ValueError):
    """An argument is wrong: a shape, a dtype, a name, or a value past a stated limit."""


class DeviceUnavailable(Error, RuntimeError):
    """The device that was asked for is not built in, has no driver or does not exist."""


class Unsupported(Error, NotImplementedError):
    """The device exists but cannot do what was asked."""


class BackendError(Error, RuntimeError):
    """A driver failed; the message carries its text."""


class OutOfMemory(BackendError, MemoryError):
    """An allocation does not fit the host or the device."""


class FormatError(Error, ValueError):
    """A file's content is damaged or of another format."""


class FileError(Error, OSError):
    """The system could not open, read or write a file."""


class _MissingFile(FileError, FileNotFoundError):
    """A file or its folder does not exist."""


class _ForbiddenFile(FileError, PermissionError):
    """A file may not be read or written."""
