"""What the course's site stores and does, apart from its pages, which are in `web/site/`.

`hand_ins.py` takes a notebook in. `worker.py` is the process that then grades it, in the order that `jobs.py` gives.
"""
