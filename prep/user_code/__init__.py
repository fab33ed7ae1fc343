"""Prepares the user's code to be sent to workers, and gives it a version for cache keys.

The launcher calls `resolve` once. Tasks carry the `UserCode` that it returns, and a worker runs it:

    with code.running() as function:
        function(document)

Code is given in one of two ways:

    'module:name'    Each worker imports it. Its version is a digest of its files (`survey.py`).
    a Python value   It is pickled (`pickling.py`). Its version is a digest of all that the pickle
                     holds (`fingerprint.py`).
"""

from prep.user_code.code import UserCode, keep_in_process, label_of, resolve
from prep.user_code.processes import Crash
from prep.user_code.specs import describe_error, is_callable_spec, name_of

__all__ = [
    "Crash",
    "UserCode",
    "describe_error",
    "is_callable_spec",
    "keep_in_process",
    "label_of",
    "name_of",
    "resolve",
]
