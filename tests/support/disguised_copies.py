"""Disguises code as a copier would."""

import ast
import random


def disguised(source, chance: random.Random, keep=()):
    """Renamed, laid out afresh, commented, with its functions in another order and a few idle lines."""
    tree = ast.parse(source)
    own = {each.arg for each in ast.walk(tree) if isinstance(each, ast.arg)}
    own |= {each.id for each in ast.walk(tree) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    own |= {each.name for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)}
    names = {name: f"{chance.choice(['my', 'the', 'cur'])}_{at}" for at, name in enumerate(sorted(own - {*keep}))}
    for node in ast.walk(tree):
        for field in ("id", "arg", "name") if isinstance(node, ast.Name | ast.arg | ast.FunctionDef) else ():
            if getattr(node, field, None) in names:
                setattr(node, field, names[getattr(node, field)])
        if isinstance(node, ast.FunctionDef) and chance.random() < 0.3:
            node.body.insert(chance.randrange(len(node.body)), ast.parse("unused = 0").body[0])
    if all(isinstance(each, ast.FunctionDef) for each in tree.body):
        chance.shuffle(tree.body)
    lines = ast.unparse(tree).replace("    ", "  ").split("\n")
    return "\n".join(each + chance.choice(["", "", "\n", f"  # step {chance.randrange(9)}"]) for each in lines)
