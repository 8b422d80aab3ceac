"""What a question's name and prompt say of its answer's form.

A stub without answers may hold only this. Nothing here looks at the solution, and a prompt that allows answers of more
than one form says nothing, so a student learns no more from a check than from reading. A paragraph is one line.
"""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Literal, TypeAlias

from grader.values.numbers import Precision

Span: TypeAlias = Literal["", "fraction", "not-negative"]

_FRACTIONS = {"accuracy", "accuracies", "precision", "precisions", "recall", "recalls", "f1", "f1s", "auc", "fraction"}
_NOT_NEGATIVE = {"mse", "mae", "rmse", "std", "variance", "count", "n"}
_DIFFERENCES = {"gap", "gain", "change", "difference", "diff", "delta", "drop", "log"}
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_ABOUT_TIES = re.compile(
    r"(?i)\b(ties?|tied|tie-?break\w*|stable sort|(original|relative) order|(same|equal) \w+ (keep|stay|remain))\b"
)
_LEAVES_TIES_OPEN = re.compile(r"(?i)\b(any|either|arbitrar\w+|matter|ignore|worry|no ties|you (like|wish))\b")

_FORMS = {
    "a dict": "dict|dictionary|mapping",
    "a list or array": "list|array|tuple|vector",
    "a set": "set",
    "a Series": "series",
    "a table": "data ?frame|table",
    "a number": "number|integer|int|float|fraction|percentage",
    "text": "string|str",
    "True or False": "bool|boolean",
}
ANY_RESULT = "a result"  # The form of a function's result, where the prompt says only that it returns one.
# A form's word ends its phrase, unlike "table" in "the table's length" or "list" in "a list price".
_PHRASE_ENDS = r"(?= *(?:$|[.,;:(]|(?:of|with|that|which|whose|from|in|for|by|to|called|named|[a-z]+ing)\b|`))"
_A_FORM = r"(?:an?|the) (?:(?:new|single|whole|sorted|plain|python|numpy|pandas|polars|\d-?d) ){0,2}`?(?:pd\.|np\.)?"
_HARMLESS = re.compile(
    r"(?i)\bor (more|fewer|less|equal|above|below|over|under|later|earlier|higher|lower|(an? )?(list|array|tuple))\b"
    r"|\bempty (if|when)\b|\btrue`? or `?false\b"
)
_OTHER_VALUES = re.compile(r"(?i)\b(none|nan|null|inf|infinity|otherwise|no such|if there (is|are) no)\b|(?<!\w)-1\b")
_CONDITIONS = re.compile(
    r"(?i)\b(or|if|else|either|unless|when|whenever|except|instead|should there|in case|failing)\b"
)
_METHODS_IN_WORDS = {
    "numpy": "`numpy`",
    "pandas": "`pandas`",
    "scipy": "`scipy`",
    "statsmodels": "`statsmodels`",
    "scikit-learn|sklearn": "`sklearn`",
    "(statistics|math|itertools|collections)(?= module| library)": r"`\3`",
    "(for.|while.|explicit )?loops?": "`for` or `while`",
}
# As in "NumPy's mean" or "the pandas method `mean`", which rule out one method and not the whole library.
_LIBRARY_BEFORE_ITS_METHOD = re.compile(
    r"(?i)(\bthe )?`?\b(numpy|pandas|scipy|statsmodels|scikit-learn|sklearn)`?"
    r"(['’]s? (own )?|( function| method)? (?=`))"  # noqa: RUF001
)
_READY_MADE = re.compile(
    r"(?i)\b(?:an?|any|the) (?:built-?in|library|ready-made|existing) (\w+) (?:function|method)s?\b"
)
_COLUMN = r"""(?:`['"]?[^`]+?['"]?`|"[^"]+"|'[^']+')"""


def form_in(name: str, prompt: str, is_function: bool) -> str:
    """Returns the form that the prompt asks for, such as "a dict" or "a number".

    Empty unless the prompt leaves no doubt.

    For a function that is only said to return something, the form is `ANY_RESULT`.
    """
    if _allows_more(name, prompt):
        return ""
    found = {
        form for form, wording in _FORMS.items() if _phrase(name, prompt, is_function, f"(?:{wording})`?{_PHRASE_ENDS}")
    }
    if found == {"a number"} and re.search(r"(?i)\b(each|every|per|by)\b", _task(name, prompt)):
        found = set()  # "The number of trips for each city" is no single number.
    if len(found) == 1:
        return min(found)
    return ANY_RESULT if is_function and re.search(r"(?i)\breturns?\b", _task(name, prompt)) else ""


def length_in(name: str, prompt: str, is_function: bool) -> int:
    """Returns the length that the prompt asks for, as the 12 in "a list of twelve scores", or else 0."""
    count = (
        rf"(?:{_FORMS['a list or array']})`? of (?:exactly )?(\d+|{'|'.join(_NUMBERS)}) \w+(?<![sui])s{_PHRASE_ENDS}"
    )
    found = None if _allows_more(name, prompt) else _phrase(name, prompt, is_function, count)
    if not found or re.search(r"(?i)\b(each|every|per|at most|up to|fewer|empty)\b", _task(name, prompt)):
        return 0
    return int(found[1]) if found[1].isdigit() else _NUMBERS.index(found[1].lower())


def columns_in(name: str, prompt: str) -> tuple[str, ...]:
    """Returns the columns that the prompt asks for, as in "with the columns `city` and `total`"."""
    opening = r"\b(?:with|has|have|add|adds|adding)(?: (?:the|an?|two|three|four|new|just|only|exactly))* columns?"
    found = re.search(
        rf"(?i){opening}(?: called| named|:)? ({_COLUMN}(?:(?:,| and|, and) {_COLUMN})*)(,? or\b)?", _task(name, prompt)
    )
    return tuple(each.strip("`'\"") for each in re.findall(_COLUMN, found[1])) if found and not found[2] else ()


def span_in(name: str, prompt: str) -> Span:
    """Returns the range that the answer must lie in, going by its name and prompt: an accuracy is a fraction."""
    wording, task = set(name.casefold().split("_")), _task(name, prompt)
    other_scales = re.search(rf"(?i)%|\b(percent\w*|negative|minus|signed|{'|'.join(_DIFFERENCES)})\b", task)
    if wording & _DIFFERENCES or other_scales or _allows_more(name, prompt):
        return ""
    if wording & _FRACTIONS or re.search(r"\bas (a fraction|fractions)\b|between 0 and 1\b", task):
        return "fraction"
    return "not-negative" if wording & _NOT_NEGATIVE else ""


def takes_one_option(name: str, prompt: str) -> bool:
    """Whether the prompt of a choice asks for exactly one option."""
    task = _task(name, prompt)
    several = re.search(r"(?i)\b(all|every|any|more|least|several|list|those|options that)\b", task)
    return bool(re.search(r"(?i)\b(one of|one option|which one|the one|a single|exactly one)\b", task) and not several)


def _task(name: str, prompt: str) -> str:
    """Returns the prompt from the first paragraph that names the question, or "" if none does."""
    found = re.search(rf"(?m)^.*`{name}[`(]", prompt)
    return prompt[found.start() :] if found else ""


def _allows_more(name: str, prompt: str) -> bool:
    """Whether the answer may have another form in some case, as in "the first such row, or `None`"."""
    return bool(_OTHER_VALUES.search(prompt) or _CONDITIONS.search(_HARMLESS.sub("", _task(name, prompt))))


def _phrase(name: str, prompt: str, is_function: bool, form: str) -> re.Match[str] | None:
    """Finds where the prompt says that this question, and not another in the same sentence, has a form like `form`."""
    named, until_the_next = rf"`{name}(?:\([^`]*\))?`", r"(?:(?!`\w+(?:\([^`]*\))?` (?:to|that|which)\b)[^\n])*?"
    if is_function:
        patterns = [rf"{named}{until_the_next}\b(?:returns?|returning|as) {_A_FORM}{form}"]
    else:
        patterns = [
            rf"{named},? (?:to|to be|as|is|(?:should|must) (?:be|hold)|holds|) ?{_A_FORM}{form}",
            rf"{named}(?:(?!\. |`\w+` to\b)[^\n])*?\bas {_A_FORM}{form}",
            rf"{_A_FORM}{form},? (?:called |named )?{named}",
        ]
    return next(filter(None, (re.search(f"(?im){pattern}", prompt) for pattern in patterns)), None)


def asks_for_an_order(name: str, prompt: str) -> bool:
    """Whether the prompt seems to ask for an order. The word alone doesn't, since a shop has orders too."""
    wording = (
        r"\b(sort\w*(?! of\b)|alphabet\w*|chronolog\w*)|scending|([eo]st|worst) (first|last)"
        r"|([eo]st|worst|least) to (the )?(\w+[eo]st|worst|least|last|low|high)"
        r"|(?<!signed.)(?<!matrix )\brank\w*(?![- ](sum|correlation|test|of (the|a) matrix))"
        r"|(\b(by|in|with)|,) (strictly )?(in|de)creasing(?! the\b)|creasing (order|list|sequence|array)"
        r"|\b(most|least|best|worst|top|(high|low|larg|small|bigg)est)([- ](?!(the|its)\b)\w+){1,2} (first|last)"
        r"|\bin (?!(an?|each|every|one) order)([\w'-]+ ){0,3}order(?! to\b)|\b(same|original|their|reverse) order"
        r"|\border(ed)? ((it|them|the \w+) )?(by|matters|in which)"
        r"|\b(ordered|(the|its|their) order|order (it|them|the \w+)) (from|as)|\b(keep|preserv)\w* (the )?order"
        r"|\bordered (list|table|series|array)"
    )
    return bool(re.search(rf"(?i)({wording})\b", _task(name, prompt) or prompt)) and not frees_the_order(name, prompt)


def frees_the_order(name: str, prompt: str) -> bool:
    """Whether the prompt says that the answer may come in any order, and doesn't say that only of its ties."""
    free = r"(?i)\bin any order\b|\border\b[^.]{0,20} (doesn.t|does not) matter"
    sentences = re.split(r"(?<=[.?!])\s|\n", _task(name, prompt))
    return any(
        re.search(free, sentence) and not re.search(r"(?i)\b(tie[sd]?|equal|same|columns?)\b", sentence)
        for sentence in sentences
    )


def names_the_form_of_months(name: str, prompt: str) -> bool:
    forms = r"(first|last) day|ends?|starts?|beginning|period\w*|yyyy|format"
    spellings = r"month(.s)?[ _](name|number)s?|(name|number)s? of (the|each) months?"
    return bool(re.search(rf"(?i)\b({forms}|{spellings})\b", _task(name, prompt) or prompt))


def asks_for_datetimes(name: str, prompt: str) -> bool:
    return bool(
        re.search(
            r"(?i)\b(to|into|as|type|dtype) (an? |the |pandas )?`?(datetime|timestamp)|\bparse[_ ](the )?dates",
            _task(name, prompt),
        )
    )


def asks_to_reset_the_index(prompt: str) -> bool:
    clauses = (each for each in re.split(r"[.?!;]\s|\n", prompt) if re.search(r"(?i)\breset (the|its) index", each))
    return any(
        not re.search(r"(?i)\b(may|can|need|if|whether|optional\w*)\b|(not|n.t) reset", each) for each in clauses
    )


def speaks_of_shape(prompt: str) -> bool:
    """Whether the prompt has a word on an array's shape, so that a flat array may not stand for a column."""
    return bool(re.search(r"(?i)\b((re)?shape|keepdims|flatten\w*|dimension\w*|[12]-?d|(column|row) vector)\b", prompt))


def asks_for_rounding(prompt: str) -> bool:
    return bool(re.search(r"(?i)\b(round\w*|decimals?|digits?|significant|nearest|d\.?p|cents?)\b", prompt))


def asks_for_marks_on_a_figure(prompt: str) -> bool:
    """Whether the prompt may ask for a reference line, as in "mark the mean". A "line chart" asks for none."""
    lines = r"lines?\b(?! (chart|plot|graph|per|for each))|mark|diagonal|indicat|reference|highlight|dashed|dotted"
    places = r"(mean|median|average|threshold|cut-?off|limit|bound|observed|critical|chance|baseline|target)"
    prompt = re.sub(r"(?i)\b(you (may|can|could)|optional\w*|if you (like|wish|want))\b[^.]*", "", prompt)
    return bool(re.search(rf"(?i)\b({lines}|(with|show\w*|add|and|at)\b[^.]{{0,30}}\b{places})", prompt))


def axes_to_label(prompt: str) -> str:
    """Returns the axes that the prompt asks to have labelled: "x", "y", "xy" or ""."""
    sentences = " ".join(
        each for each in re.split(r"(?<=[.?!;])\s|\n", prompt.lower()) if re.search("label|title", each)
    )
    if re.search(
        r"\b(both|each|the|your|with|label\w*) ax[ie]s(?! in `)|\bax[ie]s (label|title)",
        re.sub(r"\b[xy].?ax", "", sentences),
    ):
        return "xy"
    named = {"x": r"\bx[- ]?(ax|label|and y)|horizontal ax", "y": r"\by[- ]?(ax|label)|vertical ax"}
    found = "".join(axis for axis, words in named.items() if re.search(words, sentences))
    return found or ("xy" if re.search(r"\blabell?ed\b|\blabels\b", sentences) else "")


def sentences_about(name: str, prompts: Mapping[str, str]) -> list[str]:
    """Returns the sentences that can only be about this question, given the prompt of every question."""
    first, *rest = _task(name, prompts[name]).split("\n")
    others = [each for each in prompts if each != name]
    rivals = [other for other in others if _task(other, prompts[other]).partition("\n")[0] == first]
    rest = list(takewhile(lambda text: not any(_task(other, text) for other in others), [] if rivals else rest))
    sentences = re.split(r"(?<=[.?!;])\s|\n| [-*] (?=[A-Z`])", "\n".join([first, *rest]))
    return [
        sentence
        for sentence in sentences
        if not rivals or [one for one in (name, *rivals) if _task(one, sentence)] == [name]
    ]


def precision_in(sentences: list[str]) -> Precision | None:
    """Returns the precision that the sentences state, as in "rounded to two decimals", if they state just one."""
    text = " ".join(
        sentence for sentence in sentences if not re.search(r"(?i)\b(print|display|show|not|never)\b|n.t\b", sentence)
    )
    text = re.sub(r"\b10\^\{?(-\d+)", r"1e\1", re.sub(r"[`$*]", "", text.lower()))
    text = re.sub(r"nearest (whole number|integer)", "0 decimals", text).replace("nearest cent", "2 decimals")
    found: set[Precision] = set()
    for at_least, count in re.findall(
        rf"(at least |(?:accurate|correct) to )?\b(\d|{'|'.join(_NUMBERS)}) (?:decimal|d\.?p\b)", text
    ):
        decimals = int(count) if count.isdigit() else _NUMBERS.index(count)
        found.add(("tolerance" if at_least else "rounding", 0.5 / 10**decimals))
    # The solution may be off by as much as the answer, and the other way.
    tolerances = re.findall(
        r"(?:within|accurate to|(?<!relative )(?:tolerance|accuracy) of) ([1-9][.\d]*e-\d\d?)\b", text
    )
    found.update(("tolerance", 2 * float(tolerance)) for tolerance in tolerances)
    return found.pop() if len(found) == 1 else None


def asks_for_an_interval(prompt: str) -> bool:
    """Whether the prompt speaks of an interval, so that two numbers in its answer may be that interval's ends."""
    return bool(re.search(r"(?i)interval|limits|bounds|\bCI\b", prompt))


def methods_ruled_out(prompt: str) -> list[str]:
    """Returns the methods in a phrase such as "without using `np.mean` or `statistics`", as `forbid=` names them."""
    prompt = _READY_MADE.sub(r"`\1`", _LIBRARY_BEFORE_ITS_METHOD.sub("", prompt))
    for words, name in _METHODS_IN_WORDS.items():
        prompt = re.sub(rf"(?i)(?<![`.\w])(the |an? |any )?({words})\b(?![`(]|\.\w)( module| library)?", name, prompt)
    prompt = re.sub(r"(?i)(the |Python.s )?(built-?in )?(`[^`]+`)( (module|library|function|method))?", r"\3", prompt)
    phrases = re.findall(
        r"(?i)(?:without(?: using| calling)?|\bno|(?:n.t|not|never) (?:use|call))\s+((?:`[^`]+`|,|\s|or|and)+)", prompt
    )
    names = (name.strip(".()") for phrase in phrases for name in re.findall(r"`([^`]+)`", phrase))
    return [re.sub(r"^pd\b", "pandas", re.sub(r"^np\b", "numpy", name)) for name in names]


def forbids_changing_arguments(sentences: list[str]) -> bool:
    """Whether the sentences say that a function must leave its arguments unchanged."""
    argument = (
        r"(`\w+`|(the|its|your) (input|argument|original|given|list|dict\w*|array|table|data ?frame)s?\b(?!\S* order))"
    )
    active = rf"(n.t|\bnot|never|without) ((chang|modif|mutat|alter)\w+|add\w* [\w ]{{0,20}}columns? to) {argument}"
    passive = rf"{argument}( \w+){{0,3}} (unchanged|unmodified|untouched|not (be )?(change|modifie|mutate|altere)d?\b)"
    conditional = r"(?i)\b(if|when|otherwise|returns? `\w+` un\w+)\b"
    anew = r"\breturns? a new (list|dict\w*|array|table|data ?frame)\b"
    return any(
        re.search(f"(?i){active}|{passive}|{anew}", sentence) and not re.search(conditional, sentence)
        for sentence in sentences
    )


def settles_ties(prompt: str) -> bool:
    """Whether the prompt gives a rule for ties, so that tied rows may not come in any order."""
    sentences = (each for each in re.split(r"(?<=[.?!])\s|\n", prompt) if _ABOUT_TIES.search(each))
    return any(not _LEAVES_TIES_OPEN.search(sentence) for sentence in sentences)
