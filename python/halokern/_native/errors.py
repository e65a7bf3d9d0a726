"""What the package raises. Each is a RuntimeError, and may have a more usual class too."""


class Refusal(RuntimeError):
    """Of a call's arguments, before anything is written. PyTorch may still take them."""


class BadValue(Refusal, ValueError):
    pass


class BadType(Refusal, TypeError):
    pass


class Unsupported(Refusal, NotImplementedError):
    pass


class Failure(RuntimeError):
    """Of a call that had begun, and so cannot be handed to PyTorch."""


class OutOfRange(Failure, ValueError):
    pass


class OutOfMemory(Failure, MemoryError):
    pass


# By halokern_status. The last also stands for -1, which is an unexpected error.
BY_STATUS: tuple[type[RuntimeError], ...] = (
    *(Failure, BadValue, BadValue, BadType, BadValue, BadValue, BadValue),
    *(OutOfRange, Refusal, OutOfMemory, Refusal, Refusal, Failure),
)
