"""What a solution gave, and all that grading an exercise takes."""

from msgspec.structs import replace

from grader.common.base import Cell, Limits, Output, Record, digest
from grader.common.plain_values import SerializedValue
from grader.common.run_protocol import Redrawn, RunSpec
from grader.notebooks.layout import Slot
from grader.questions.base import Question
from grader.questions.kinds.tested import SuiteQuestion
from grader.questions.registry import AnyQuestion


class Picture(Record, frozen=True):
    """What a lesson's drawing cell shows, and the names that it sets."""

    outputs: tuple[Output, ...]
    names: tuple[str, ...]


class DataVariant(Record, frozen=True, omit_defaults=True):
    """Some students' own data, and all that differs with them."""

    drawn: Redrawn
    questions: tuple[AnyQuestion, ...]
    data: dict[str, int] = {}  # The checksums of files that a practice key has no room for.
    inputs: dict[str, SerializedValue] = {}
    pictures: dict[str, Picture] = {}


class Key(Record, frozen=True, omit_defaults=True):
    exercise: str
    title: str
    questions: tuple[AnyQuestion, ...]
    exam: bool = False  # The stub holds no answers. That is so for all but `mode="practice"`.
    practice: bool = False
    data: dict[str, int] = {}  # The checksum of each file.
    stub_lines: tuple[int, ...] = ()  # Checksums, to tell a student's prose from the lesson's.
    stub_code: tuple[int, ...] = ()  # The same for code, where there are written answers.
    stub_names: tuple[str, ...] = ()
    limits: Limits = Limits()
    layout: tuple[Slot, ...] = ()  # Only where a question is found by its place.
    is_imported: bool = False  # It came from nbgrader or Otter. Ask the two properties that say what follows.
    seeding: str = ""
    carries_tests: bool = True  # Or else a right method after a slip gets a note, and no mark.
    needs: dict[str, str] = {}  # By module that the stub imports, the package that has it.
    variants: tuple[DataVariant, ...] = ()
    originals: dict[str, AnyQuestion] = {}  # In a variant's key, the questions as they are on the original data.
    given_code: tuple[int, ...] = ()  # In a practice key: checksums of the stub's lines of code, to notice later edits.

    @property
    def has_own_folder(self) -> bool:
        """Whether the exercise's files are in data/NAME, and its notebook expects them beside it."""
        return self.is_imported

    @property
    def has_other_release(self) -> bool:
        """Whether students may hand in the notebook that nbgrader or Otter released, in place of our stub.

        Such a notebook may lack `check` cells, and may have cells that are tagged to be skipped.
        """
        return self.is_imported

    @property
    def points(self) -> float:
        return round(sum(each.points for each in self.questions if not each.is_extra), 6)

    @property
    def checks_form_only(self) -> bool:
        """Whether the stub keeps back the values of answers that would otherwise be checked against them."""
        return self.exam and any(each.HAS_VARIABLE and not each.BY_PERSON for each in self.questions)

    @property
    def has_public_tests(self) -> bool:
        return any(one.public_case for each in self.questions if isinstance(each, SuiteQuestion) for one in each.tests)

    @property
    def edition(self) -> str:
        return digest([each.drawn for each in self.variants])[:6]

    def spec(self) -> RunSpec:
        """What all runs of the exercise have in common."""
        return RunSpec(limits=self.limits, is_as_laid_out=self.has_own_folder, before_each_cell=self.seeding)

    def of_variant(self, number: int) -> "Key":
        own = {each.id: each for each in self.variants[number - 1].questions} if number else {}
        questions = tuple(own.get(each.id, each) for each in self.questions)
        originals = {each.id: each for each in self.questions if each.id in own}
        return replace(self, questions=questions, variants=(), originals=originals)

    def path_of(self, file: str, variant: int = 0) -> str:
        """Inside the data folder of a course or a release."""
        if variant:
            return f"variants/{self.exercise}/{variant}/{file}"
        return f"{self.exercise}/{file}" if self.has_own_folder else file

    def followed_by(self, question: Question) -> list[Question]:
        """All that it rests on, directly or not, in the notebook's order."""
        names = set(question.follows)
        for each in reversed(self.questions):
            if each.id in names:
                names.update(each.follows)
        return [each for each in self.questions if each.id in names]


class Bundle(Record, frozen=True):
    """All that grading one exercise takes, on any machine."""

    key: Key
    data: dict[str, bytes]
    inputs: dict[str, SerializedValue]
    solution: tuple[Cell, ...] = ()
    private_data: dict[str, bytes] = {}
    redraws: tuple[Redrawn, ...] = ()
    pictures: dict[str, Picture] = {}  # By the cell's text.
    model_answers: dict[str, str] = {}
    solved: tuple[Cell, ...] = ()  # The solution as a student would hand it in.
    stub_statements: frozenset[str] = frozenset()
    remarks: tuple[str, ...] = ()  # On the solution's cells that fail, for the author.
    lesson: frozenset[str] = frozenset()  # The code cells that are no part of an answer or its marking.
    shown: Redrawn = Redrawn()  # What students have in place of the original data.

    @property
    def draws(self) -> tuple[Redrawn, ...]:
        return self.shown, *self.redraws

    def of_variant(self, number: int) -> "Bundle":
        if not number:
            return replace(self, key=self.key.of_variant(number))
        variant = self.key.variants[number - 1]
        own = {each.name: each.also for each in variant.drawn.overrides}
        redraws = (
            replace(each, overrides=tuple(replace(one, also=own.get(one.name, "")) for one in each.overrides))
            for each in self.redraws
        )
        key = self.key.of_variant(number)
        inputs = {each.id: each.public_cases() for each in key.questions if each.IS_CALLED and key.practice}
        return replace(
            self,
            key=key,
            shown=variant.drawn,
            redraws=(*redraws, Redrawn()),
            inputs=variant.inputs or inputs,
            pictures=variant.pictures,
        )

    @property
    def handed_out(self) -> dict[str, bytes]:
        return {name: self.data[name] for name in self.key.data}
