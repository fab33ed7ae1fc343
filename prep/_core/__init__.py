"""The compiled core, and whether it is in use.

All that `native` does has a portable twin, which states the rules and writes the same bytes. A step
that has both asks `in_use()`, and only then imports `native`.
"""

import functools
import os

_SWITCH = "PREP_CORE"
_OFF = ("0", "false", "no", "off")
_SETUP_SCRIPT = os.path.join(os.path.dirname(__file__), "../../setup.py")
_HOW_TO_BUILD = (
    "With a C++17 compiler and Python's headers (on Debian: apt install g++ python3-dev), "
    "install pretrain-prep again, with pip's --force-reinstall --no-deps --no-cache-dir"
)


def in_use() -> bool:
    return not is_switched_off() and fault() is None


def is_switched_off() -> bool:
    return os.environ.get(_SWITCH, "").lower() in _OFF


@functools.cache
def fault() -> str | None:
    """Why the core cannot be used, and how to mend that. None if it can."""
    from prep._core import sources

    try:
        import prep._core.native as native
    except ModuleNotFoundError:
        if os.path.exists(
            _SETUP_SCRIPT
        ):  # In a checkout, Python takes this over an installed copy.
            return f"it was not built in this checkout. {_HOW_TO_BUILD} --editable"
        return f"it was not built. {_HOW_TO_BUILD}"
    except ImportError as error:
        return f"it does not load ({error}). {_HOW_TO_BUILD}"
    if sources.digest() != native.SOURCE_DIGEST:
        return "it was built from other source files. Install pretrain-prep again"
    return None


def status() -> str:
    """A sentence for `prep --version`."""
    if is_switched_off():
        return f"The portable path is in use, because {_SWITCH} is {os.environ[_SWITCH]}."
    if fault():
        return f"The portable path is in use, not the compiled core: {fault()}."
    return "The compiled core is in use."
