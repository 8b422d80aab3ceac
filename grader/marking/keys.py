"""The answer key of an exercise, and the bundle that adds everything else that grading needs.

A stub holds a smaller key of the same class, called the practice key, so these fields keep their names.
"""

from msgspec.structs import replace

from grader.common.base import Cell, Limits, Output, Record, digest
from grader.common.plain_values import SerializedValue
from grader.common.run_protocol import RedrawnData, RunSpec
from grader.notebooks.layout import Slot
from grader.questions.base import Question
from grader.questions.kinds.tested import SuiteQuestion
from grader.questions.registry import AnyQuestion


class Picture(Record, frozen=True):
    """What one of the lesson's drawing cells shows, and the names that it sets. Grading reuses this to save time."""

    outputs: tuple[Output, ...]
    names: tuple[str, ...]


class DataVariant(Record, frozen=True, omit_defaults=True):
    """One variant of the given data, which some students get as their own, and all that differs with it."""

    drawn: RedrawnData
    questions: tuple[AnyQuestion, ...]
    data: dict[str, int] = {}  # The checksums of files that a practice key has no room for.
    inputs: dict[str, SerializedValue] = {}
    pictures: dict[str, Picture] = {}


class Key(Record, frozen=True, omit_defaults=True):
    """An exercise's questions with their expected values, and what is needed to find their answers in a notebook."""

    exercise: str
    title: str
    questions: tuple[AnyQuestion, ...]
    exam: bool = False  # The stub holds no answers. That is so for all but `mode="practice"`.
    practice: bool = False  # This is the key in a stub, and not the one for grading.
    data: dict[str, int] = {}  # The checksum of each file.
    stub_lines: tuple[int, ...] = ()  # Checksums, to tell a student's prose from the lesson's.
    stub_code: tuple[int, ...] = ()  # The same for code, where there are written answers.
    stub_names: tuple[str, ...] = ()
    limits: Limits = Limits()
    layout: tuple[Slot, ...] = ()  # Only where a question is found by its place.
    is_imported: bool = False  # It came from nbgrader or Otter. Ask the two properties that say what follows.
    seeding: str = ""  # Code that runs before each cell to set random seeds.
    # Whether questions with tests earn follow-through. If not, a right method after a slip only gets a note.
    carries_tests: bool = True
    needs: dict[str, str] = {}  # By module that the stub imports, the package that has it.
    paths: dict[str, str] = {}  # By a path that the solution opens without `data_file`, the file that it means.
    variants: tuple[DataVariant, ...] = ()
    originals: dict[str, AnyQuestion] = {}  # In a variant's key, the questions as they are on the original data.
    given_code: tuple[int, ...] = ()  # In a practice key: checksums of the stub's lines of code, to notice later edits.

    @property
    def has_own_folder(self) -> bool:
        """Whether the exercise's files are in data/NAME, and its notebook expects them beside it."""
        return self.is_imported

    @property
    def points(self) -> float:
        return round(sum(question.points for question in self.questions if not question.is_extra), 6)

    @property
    def checks_form_only(self) -> bool:
        """Whether the stub keeps back the values of answers that would otherwise be checked against them."""
        return self.exam and any(question.HAS_VARIABLE and not question.BY_PERSON for question in self.questions)

    @property
    def has_public_tests(self) -> bool:
        return any(
            one.public_case
            for question in self.questions
            if isinstance(question, SuiteQuestion)
            for one in question.tests
        )

    @property
    def edition(self) -> str:
        """A short hash of the variants' data, which changes if the author changes them."""
        return digest([variant.drawn for variant in self.variants])[:6]

    def spec(self) -> RunSpec:
        """Returns the settings that all runs of the exercise have in common."""
        return RunSpec(limits=self.limits, is_as_laid_out=self.has_own_folder, before_each_cell=self.seeding)

    def of_variant(self, number: int) -> "Key":
        """Returns the key for one variant's data. Variant 0 is the original data."""
        own = {question.id: question for question in self.variants[number - 1].questions} if number else {}
        questions = tuple(own.get(question.id, question) for question in self.questions)
        originals = {question.id: question for question in self.questions if question.id in own}
        return replace(self, questions=questions, variants=(), originals=originals)

    def path_of(self, file: str, variant: int = 0) -> str:
        """Returns where one of the exercise's files is, inside the data folder of a course or a release."""
        if variant:
            return f"variants/{self.exercise}/{variant}/{file}"
        return f"{self.exercise}/{file}" if self.has_own_folder else file

    def prerequisites_of(self, question: Question) -> list[Question]:
        """Returns all the questions that this one builds on, directly or not, in the notebook's order."""
        names = set(question.follows)
        for other in reversed(self.questions):
            if other.id in names:
                names.update(other.follows)
        return [other for other in self.questions if other.id in names]


class Bundle(Record, frozen=True):
    """All that grading one exercise takes, so that it can be done on any machine."""

    key: Key
    data: dict[str, bytes]
    inputs: dict[str, SerializedValue]  # By question, the arguments that a function is called with.
    solution: tuple[Cell, ...] = ()  # The solution's cells, with its calls of `ask`.
    private_data: dict[str, bytes] = {}
    redraws: tuple[RedrawnData, ...] = ()
    pictures: dict[str, Picture] = {}  # By the cell's text.
    model_answers: dict[str, str] = {}
    solved: tuple[Cell, ...] = ()  # The solution as a student would hand it in.
    # The statements that students are given, as `ast.unparse` writes them.
    stub_statements: frozenset[str] = frozenset()
    remarks: tuple[str, ...] = ()  # On the solution's cells that fail, for the author.
    lesson: frozenset[str] = frozenset()  # The code cells that are no part of an answer or its marking.
    shown: RedrawnData = RedrawnData()  # What students have in place of the original data.
    prompts: dict[str, str] = {}  # By question, the stub's words that ask it.
    slip_credit: float = 0  # The share of its points that an answer earns if just one step of it is wrong.
    # Questions that aren't in the key, and hold no answer. Only their form is checked, as a stub would check it.
    form_only: tuple[AnyQuestion, ...] = ()

    @property
    def draws(self) -> tuple[RedrawnData, ...]:
        """The data of each draw. Draw 0 is what students see, and the others are redraws."""
        return self.shown, *self.redraws

    def of_variant(self, number: int) -> "Bundle":
        """Returns the bundle for one variant. The original data become one more redraw of it."""
        if not number:
            return replace(self, key=self.key.of_variant(number))
        variant = self.key.variants[number - 1]
        own = {override.name: override.also for override in variant.drawn.overrides}
        redraws = (
            replace(redrawn, overrides=tuple(replace(one, also=own.get(one.name, "")) for one in redrawn.overrides))
            for redrawn in self.redraws
        )
        key = self.key.of_variant(number)
        inputs = {
            question.id: question.public_cases() for question in key.questions if question.IS_CALLED and key.practice
        }
        return replace(
            self,
            key=key,
            shown=variant.drawn,
            redraws=(*redraws, RedrawnData()),
            inputs=variant.inputs or inputs,
            pictures=variant.pictures,
        )

    @property
    def handed_out(self) -> dict[str, bytes]:
        """The data files that students get."""
        return {name: self.data[name] for name in self.key.data}
