"""What students put into a notebook besides plain text and code."""

import base64
import io

from matplotlib.figure import Figure

ANSWER = r"""
It is **bold**, with H<sub>2</sub>O, `a_b`, a List<int>, costs of $5 and $6, and $\binom{n}{k} p^k (1-p)^{n-k}$.

\begin{align}
\text{MSE} &= \frac{1}{n} \sum_{i=1}^n (y_i - \hat{y}_i)^2 \label{mse} \\
  &\geq \text{MAE}^2
\end{align}
Then
$$
\begin{aligned} a &= b
- c \\ \mathbf{x} &\in \mathbb{R}^{n} \end{aligned}
$$
and \\(f(x) = \begin{cases} 0 & \text{if x<1} \\ 1 & \text{else} \end{cases}\\).

| model | error |
|---|--:|
| A | $\sqrt{2}$ |

<!-- A comment. --><center><font color="red">Red</font> $ y $</center>

![image.png](attachment:image.png) <img src="attachment:image.png" width="40"> ![elsewhere](http://127.0.0.1:9/a.png)
<svg width="40" height="40"><circle cx="20" cy="20" r="18" fill="teal"/></svg>

```python
total = sum(values)  # $x$
```
"""
CODE = [
    "import matplotlib.pyplot as plt\n_, panels = plt.subplots(1, 3, figsize=(15, 3.5))\n"
    "for each in panels:\n    each.plot([1, 3, 2])\n    each.set(title='Errors by degree', xlabel='degree')",
    "%config InlineBackend.figure_formats = ['svg']\nplt.figure(figsize=(3, 2))\nplt.bar(['a', 'b'], [1, 2]);",
    "from sklearn.linear_model import Ridge\nRidge(alpha=2).fit([[0], [1]], [0, 1])",
    "import pandas as pd\npd.DataFrame({'a': [1.5, 2]}).style.highlight_max()",
    "from IPython.display import Math\nMath(r'\\begin{aligned} x &= 1 \\\\ y &= 2 \\end{aligned}')",
    "1 / 0",
]


def attachments():
    figure = Figure(figsize=(2, 1))
    figure.subplots().plot([1, 0, 2])
    figure.savefig(file := io.BytesIO(), format="png")
    return {"image.png": {"image/png": base64.b64encode(file.getvalue()).decode()}}
