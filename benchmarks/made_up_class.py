"""A made-up class for the first three exercises of the kit, with planted slips."""

import random

from tests.support.notebooks import ACCURACY, ERRORS, PRECISION, NotebookCode

# Each is made by about one student in five, independently of the others.
SLIPS = {
    ACCURACY: [
        ('table.loc["Adelie", "Adelie"] + table.loc["Gentoo", "Gentoo"]', "149"),
        ("n_correct / table.to_numpy().sum()", "round(n_correct / 274, 2)"),
        ('table.sum(axis="columns").max()', 'table.sum(axis="columns").min()'),
        (" if label in table.columns", ""),
    ],
    ERRORS: [
        ("np.mean(errors_A**2)", "np.sum(errors_A**2)"),
        ("np.mean(np.abs(errors_B))", "np.mean(errors_B)"),
        ("mass_r2 = r2(y_test, mass_pred)", "mass_r2 = r2(mass_pred, y_test)"),
        ("mass_mae = mae(y_test, mass_pred)", "mass_mae = 539.53"),
    ],
    PRECISION: [
        ("tn, fp, fn, tp =", "tn, fn, fp, tp ="),
        ("precision = tp / (tp + fp)", "precision = tp / (tp + fn)"),
        ("f1 = 2 * precision", "f1 = precision"),
        (" if said_positive.any() else 0.0", ""),
    ],
}
UNRULY = [
    "import os; os._exit(1)",
    "while True: pass",
    "grown = []\nwhile True: grown.append(bytearray(b'x') * 10_000_000)",
    "for line in range(1_000_000): print(line)",
    "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)",
    None,  # A cut-off file.
]


def make_class(folder, size, unruly_every=0):
    rng = random.Random(0)
    works = []
    for number in range(size):
        exercise = list(SLIPS)[number % 3]
        work = NotebookCode(exercise).solved().insert(f"student_number = {number}")
        for old, new in SLIPS[exercise]:
            if rng.random() < 0.2:
                work.edit(old, new)
        trouble = UNRULY[number // unruly_every % len(UNRULY)] if unruly_every and number % unruly_every == 7 else ""
        path = (work.insert(trouble) if trouble else work).save(folder / f"s{number:04}" / f"{exercise}.ipynb")
        if trouble is None:
            path.write_bytes(path.read_bytes()[:5000])
        works.append(work)
    return works
