"""The systems whose downloads are read, and those that take grades back."""

from grader.lms import blackboard, brightspace, canvas, moodle
from grader.lms.interface import Lms, TakesGrades

SYSTEMS: tuple[Lms, ...] = (moodle, blackboard, brightspace, canvas)
SYSTEMS_THAT_TAKE_GRADES: dict[str, TakesGrades] = {canvas.NAME: canvas, moodle.NAME: moodle}
