"""Recognises the errors that come from the grading machine, and that the same code need not give on the student's."""

import re
import traceback

_NOT_HERE = (
    r"ModuleNotFoundError|ImportError|PackageNotFoundError|UsageError: (Line|Cell) magic"  # a package or an extension
    r"|StdinNotImplementedError|EOFError: EOF when reading|TclError"  # a keyboard or a screen
    r"|URLError|HTTPError|ConnectionError|gaierror"  # the network
    r"|is not a valid package style|Mime type rendering requires|requires the [Kk]aleido"
)
# Most libraries say so when they remove something. The names are the common removals that come with no such word.
_OTHER_VERSION = (
    r"(was|were|has been|have been) (removed|renamed)|no longer supported|deprecated alias"
    r"|'(DataFrame|Series)' object has no attribute '(append|iteritems|applymap|ix|lookup|mad|is_monotonic)'"
    r"|module '(numpy|scipy|matplotlib|pandas)[\w.]*' has no attribute '(trapz|in1d|product|alltrue|get_cmap|simps"
    r"|value_counts|math|row_stack|cumtrapz|interp2d)'"
    r"|(unique|factorize) requires a Series"
    r"|has no attribute 'get_feature_names'"
    r"|unexpected keyword argument '(squared|sparse|multi_class|base_estimator|affinity|use_line_collection)'"
    r"|(LinearRegression|Ridge|Lasso)\S* got an unexpected keyword argument 'normalize'"
    r"|fillna\(\) got an unexpected keyword argument 'method'"
)
# The errors with these numbers come from the course's limits on disk and processes.
_FILE_NOT_HERE = re.compile(
    r"(FileNotFound|Permission|NotADirectory|OS)Error(?!: \[Errno (11|27|28)\])|Exception: File .* not found"
)
_SOFTWARE_NOT_HERE = re.compile(f"{_NOT_HERE}|{_OTHER_VERSION}")


def lacks_software(error: str) -> bool:
    """Whether this text tells of a package, a version, a keyboard or a network that the grading machine lacks."""
    return bool(_SOFTWARE_NOT_HERE.search(error))


def is_machine_error(error: str) -> bool:
    """Whether an error, written as `Name: message`, comes of software or of a file that isn't on this machine."""
    return lacks_software(error) or bool(_FILE_NOT_HERE.match(error))


def remark_on_version(error: BaseException) -> str:
    """Returns words to add to an error whose own message doesn't show that it comes of a newer library, or "".

    That is `series[0]` on a Series with other labels than numbers, which took a position before pandas 3.
    """
    if isinstance(error, KeyError) and error.args and type(error.args[0]) is int:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_qualname == "Series.__getitem__":
                is_by_position = frame.f_locals["self"].index.dtype.kind not in "iuf"
                return " (a position in `series[...]` is no longer supported)" if is_by_position else ""
    return ""
