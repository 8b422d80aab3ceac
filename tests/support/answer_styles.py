"""Two right solutions to each exercise, unlike the reference and unlike each other. Model-written."""

from tests.support.notebooks import ACCURACY, ERRORS, FOLDS, MULTICLASS, OVERFITTING, PRECISION, SELECTION, SPLIT

# Loops, typed arithmetic, rounding, and names used again and again.
BEGINNER = {
    ACCURACY: {
        "n_correct": "n_correct = 149 + 122",
        "accuracy": "accuracy = round(271 / 274, 3)\nprint(accuracy)",
        "error_rate": "error_rate = 1 - accuracy",
        "baseline_accuracy": "baseline_accuracy = 0.551",
        "accuracy_from_table": """
            def accuracy_from_table(t):
                good = everything = 0
                for row in t.index:
                    for column in t.columns:
                        everything += t[column][row]
                        if row == column:
                            good += t[column][row]
                print("accuracy:", good / everything)
                return good / everything
        """,
        "fewest_errors": """
            fewest_errors = 1000
            for t in np.arange(30, 60, 0.05):
                predicted = np.where(two_species["bill_length_mm"] > t, "Gentoo", "Adelie")
                fewest_errors = min(fewest_errors, sum(predicted != two_species["species"].to_numpy()))
        """,
    },
    ERRORS: {
        "mse_A": "mse_A = (0 + 0 + 0 + 0 + 100) / 5\nmse_B = 9",
        "mae_A": "mae_A = 10 / 5\nmae_B = sum(abs(a - b) for a, b in zip(y_true, pred_B)) / 5",
        "better_by_mse": "better_by_mse = 'b'\nbetter_by_mae = ' A'",
        "why_they_disagree": "Squares make one big miss count for more.",
        "mse": """
            import math
            def mse(a, b):
                total = 0
                for i in range(len(a)):
                    total = total + (a[i] - b[i]) ** 2
                return total / len(a)
            def mae(a, b):
                return sum(abs(a[i] - b[i]) for i in range(len(a))) / len(a)
            def rmse(a, b):
                return math.sqrt(mse(a, b))
            def r2(a, b):
                return 1 - mse(a, b) / mse(a, [sum(a) / len(a)] * len(a))
        """,
        "mass_mse": """
            X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)
            model = LinearRegression()
            model.fit(X_train, y_train)
            y_pred = model.predict(X_test)
            y_test = list(y_test)
            mass_mse, mass_rmse = round(mse(y_test, y_pred), 1), round(rmse(y_test, y_pred), 2)
            mass_mae, mass_r2 = mae(y_test, y_pred), round(r2(y_test, y_pred), 3)
            assert mass_mse == 421419.0
        """,
    },
    PRECISION: {
        "tn": "tn = 201\nfp = 22\nfn = 47\ntp = 62",
        "precision": "precision = 0.738\nrecall = 0.569",
        "f1": "f1 = 2 * precision * recall / (precision + recall)",
        "always_no_accuracy": "always_no_accuracy = 223 / 332",
        "precision_of": """
            def count(y_true, y_pred, positive):
                tp = fp = fn = 0
                for truth, said in zip(y_true, y_pred):
                    tp += int(truth == positive and said == positive)
                    fp += int(truth != positive and said == positive)
                    fn += int(truth == positive and said != positive)
                return tp, fp, fn
            def share(top, bottom):
                try:
                    return top / bottom
                except ZeroDivisionError:
                    return 0
            def precision_of(y_true, y_pred, positive):
                tp, fp, fn = count(y_true, y_pred, positive)
                return share(tp, tp + fp)
            def recall_of(y_true, y_pred, positive):
                tp, fp, fn = count(y_true, y_pred, positive)
                return share(tp, tp + fn)
            def f1_of(y_true, y_pred, positive):
                tp, fp, fn = count(y_true, y_pred, positive)
                return share(2 * tp, 2 * tp + fp + fn)
        """,
        "screening_metric": "screening_metric = 'Recall'\ncredit_metric = 'PRECISION'",
    },
    SPLIT: {
        "scaler_roles": "scaler_roles = ['transformer', 'Estimator']",
        "train_accuracy": """
            X = X.to_numpy()
            knn = KNeighborsClassifier()
            knn.fit(X, y)
            train_accuracy = sum(knn.predict(X) == y) / 342
        """,
        "naive_accuracy": """
            X_train, X_test, y_train, y_test = X[:171], X[171:], y[:171], y[171:]
            knn.fit(X_train, y_train)
            naive_accuracy = knn.score(X_test, y_test)
        """,
        "unseen_species": "unseen_species = 'gentoo'",
        "test_accuracy": """
            X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)
            test_accuracy = round(knn.fit(X_train, y_train).score(X_test, y_test), 4)
        """,
        "split_scores": """
            split_scores = []
            for i in range(10):
                X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=i)
                test_accuracy = knn.fit(X_train, y_train).score(X_test, y_test)
                split_scores += [test_accuracy]
        """,
    },
    OVERFITTING: {
        "train_scores": """
            train_scores, test_scores = [], []
            for d in range(1, 13):
                tree = DecisionTreeClassifier(max_depth=d, random_state=42)
                tree.fit(X_train, y_train)
                train_scores.append(round(tree.score(X_train, y_train), 3))
                test_scores.append(round(tree.score(X_test, y_test), 3))
        """,
        "curve": """
            curve = plt.figure()
            plt.plot(range(1, 13), test_scores)
            plt.plot(range(1, 13), train_scores)
            plt.axvline(5)
            plt.xlabel("max_depth")
            plt.ylabel("score")
            plt.show()
        """,
        "first_perfect_depth": "first_perfect_depth = 5\noptimism = train_scores[11] - test_scores[11]",
        "underfit_depth": "underfit_depth = '1'",
        "memorising_or_learning": "It may only have stored the rows.",
    },
    FOLDS: {
        "unshuffled_scores": """
            def run(kf):
                scores = []
                for a, b in kf.split(X):
                    X_train, X_test, y_train, y_test = X.values[a], X.values[b], y[a], y[b]
                    scores.append(KNeighborsClassifier().fit(X_train, y_train).score(X_test, y_test))
                return scores
            unshuffled_scores = run(KFold(5))
        """,
        "shuffled_scores": "shuffled_scores = run(KFold(5, shuffle=True, random_state=42))",
        "cv_mean": "import statistics\ncv_mean = sum(shuffled_scores) / 5\ncv_std = statistics.stdev(shuffled_scores)",
        "cross_validate_by_hand": """
            def cross_validate_by_hand(model, X, y, cv):
                X, y, out = np.array(X), np.array(y), []
                for a, b in cv.split(X):
                    model.fit(X[a], y[a])
                    out.append(model.score(X[b], y[b]))
                return out
        """,
    },
    SELECTION: {
        "cv_means": """
            cv_means = {}
            cv_means["tree"] = np.mean(cross_val_score(candidates["tree"], X_train, y_train, cv=folds))
            cv_means["knn"] = np.mean(cross_val_score(candidates["knn"], X_train, y_train, cv=folds))
        """,
        "best_name": "if cv_means['knn'] > cv_means['tree']:\n    best_name = 'knn'\nelse:\n    best_name = 'tree'",
        "best_depth": """
            best = 0
            for d in range(1, 13):
                tree = DecisionTreeClassifier(max_depth=d, random_state=42)
                score = cross_val_score(tree, X_train, y_train, cv=folds).mean()
                if score > best:
                    best, best_depth = score, d
        """,
        "final_accuracy": """
            model = candidates[best_name]
            model.fit(X_train, y_train)
            final_accuracy = (model.predict(X_test) == y_test).mean()
        """,
        "scaled_predictions": """
            scaler = StandardScaler()
            X_train = scaler.fit_transform(X_train)
            X_test = scaler.transform(X_test)
            scaled_predictions = list(KNeighborsClassifier().fit(X_train, y_train).predict(X_test))
        """,
    },
    MULTICLASS: {
        "precisions": """
            precisions, recalls = [], []
            for i in range(3):
                precisions.append(cm[i][i] / (cm[0][i] + cm[1][i] + cm[2][i]))
                recalls.append(cm[i][i] / sum(cm[i]))
        """,
        "f1s": "f1s = [round(2 * p * r / (p + r), 3) for p, r in zip(precisions, recalls)]",
        "macro_f1": "macro_f1 = sum(f1s) / 3\nmicro_f1 = (cm[0][0] + cm[1][1] + cm[2][2]) / 69",
        "weakest_class": "weakest_class = 'Chinstrap'",
        "which_average": "Macro, when the rare class matters.",
    },
}

# Libraries, pandas containers, lambdas, and the data loaded afresh.
FLUENT = {
    ACCURACY: {
        "n_correct": "n_correct = np.trace(table.values)",
        "accuracy": "from fractions import Fraction\naccuracy = Fraction(int(n_correct), len(two_species))",
        "error_rate": "error_rate = two_species['species'].ne(predicted).mean()",
        "baseline_accuracy": "baseline_accuracy = two_species['species'].value_counts(normalize=True).head(1)",
        "accuracy_from_table": """
            accuracy_from_table = lambda t: np.diag(t.reindex(columns=t.index, fill_value=0)).sum() / t.sum().sum()
        """,
        "fewest_errors": """
            from sklearn.metrics import roc_curve
            false, true, _ = roc_curve(two_species["species"] == "Gentoo", two_species["bill_length_mm"])
            fewest_errors = (false * 151 + (1 - true) * 123).min()
        """,
    },
    ERRORS: {
        "mse_A": """
            from sklearn import metrics
            mse_A, mse_B = (metrics.mean_squared_error(y_true, each) for each in (pred_A, pred_B))
        """,
        "mae_A": "mae_A, mae_B = pd.DataFrame({'A': pred_A, 'B': pred_B}).sub(y_true, axis=0).abs().mean()",
        "better_by_mse": """
            better_by_mse = pd.Series({"A": mse_A, "B": mse_B}).idxmin()
            better_by_mae = np.array(["A", "B"])[np.argmin([mae_A, mae_B])]
        """,
        "why_they_disagree": "$10^2$ outweighs $5 \\cdot 3^2$.",
        "mse": """
            def mse(y_true, y_pred):
                y_true -= y_pred
                return y_true @ y_true / y_true.size
            mae = lambda y, p: np.linalg.norm(y - p, 1) / len(y)
            rmse = lambda y, p: np.linalg.norm(y - p) / len(y) ** 0.5
            r2 = lambda y, p: 1 - np.square(y - p).mean() / y.var()
            assert np.isclose(mae(np.ones(2), np.zeros(2)), metrics.mean_absolute_error([1, 1], [0, 0]))
        """,
        "mass_mse": """
            penguins = pd.read_csv("data/penguins.csv")
            train, test = train_test_split(penguins, test_size=0.2, random_state=42)
            line = np.polynomial.Polynomial.fit(train.bill_length_mm, train.body_mass_g, 1)
            pair = test.body_mass_g, line(test.bill_length_mm)
            mass_mse, mass_rmse = metrics.mean_squared_error(*pair), metrics.root_mean_squared_error(*pair)
            mass_mae, mass_r2 = metrics.mean_absolute_error(*pair), metrics.r2_score(*pair)
        """,
    },
    PRECISION: {
        "tn": "(tn, fp), (fn, tp) = pd.crosstab(y_true, y_pred).to_numpy(dtype=float)",
        "precision": """
            from sklearn.metrics import precision_recall_fscore_support
            precision, recall, *_ = precision_recall_fscore_support(y_true, y_pred, labels=["Yes"])
        """,
        "f1": "from scipy.stats import hmean\nf1 = hmean([precision, recall])",
        "always_no_accuracy": "always_no_accuracy = pima['type'].eq('No').mean()",
        "precision_of": """
            def precision_of(y_true, y_pred, positive="Yes"):
                return np.nan_to_num(((y_true == positive) & (y_pred == positive)).sum() / (y_pred == positive).sum())
            recall_of = lambda y, p, positive: precision_of(p, y, positive)
            def f1_of(*arguments):
                from statistics import harmonic_mean
                return harmonic_mean([float(precision_of(*arguments)), float(recall_of(*arguments))])
        """,
        "screening_metric": "screening_metric, credit_metric = ['recall'], 'precision'",
    },
    SPLIT: {
        "scaler_roles": "scaler_roles = {'estimator', 'transformer'}",
        "train_accuracy": """
            from sklearn.metrics import accuracy_score
            penguins = pd.read_csv("../data/penguins.csv")
            X, y = penguins[X.columns], penguins["species"].astype("category")
            def accuracy(X_fit, X_held, y_fit, y_held):
                return accuracy_score(y_held, KNeighborsClassifier(n_jobs=-1).fit(X_fit, y_fit).predict(X_held))
            train_accuracy = accuracy(X, X, y, y)
        """,
        "naive_accuracy": "naive_accuracy = accuracy(*train_test_split(X, y, test_size=0.5, shuffle=False))",
        "unseen_species": "unseen_species = np.setdiff1d(y, y.head(171))",
        "test_accuracy": "test_accuracy = accuracy(*train_test_split(X, y, test_size=0.2, random_state=42))",
        "split_scores": """
            split_scores = pd.Series(range(10)).map(
                lambda seed: accuracy(*train_test_split(X, y, test_size=0.2, random_state=seed))
            )
        """,
    },
    OVERFITTING: {
        "train_scores": """
            depths = np.arange(12) + 1
            trees = {d: DecisionTreeClassifier(max_depth=d, random_state=42).fit(X_train, y_train) for d in depths}
            scores = pd.DataFrame({d: [t.score(X_train, y_train), t.score(X_test, y_test)] for d, t in trees.items()}).T
            train_scores, test_scores = scores[0], scores[1]
        """,
        "curve": "curve = scores.plot(xlabel='depth', ylabel='accuracy', style='.-')",
        "first_perfect_depth": "first_perfect_depth, optimism = scores[0].idxmax(), (scores[0] - scores[1])[12]",
        "underfit_depth": "underfit_depth = train_scores[[1, 4, 12]].idxmin()",
        "memorising_or_learning": "Only the test curve shows learning.",
    },
    FOLDS: {
        "unshuffled_scores": "unshuffled_scores = tuple(cross_val_score(KNeighborsClassifier(), X, y, cv=KFold()))",
        "shuffled_scores": """
            from sklearn.model_selection import cross_validate
            folds = KFold(shuffle=True, random_state=42)
            shuffled_scores = pd.DataFrame(cross_validate(KNeighborsClassifier(), X, y, cv=folds))["test_score"]
        """,
        "cv_mean": "cv_mean, cv_std = shuffled_scores.agg(['mean', 'std'])",
        "cross_validate_by_hand": """
            from sklearn.base import clone
            def cross_validate_by_hand(model, X, y, cv):
                rows = lambda at: (X.take(at), y.take(at))
                return np.array([clone(model).fit(*rows(a)).score(*rows(b)) for a, b in cv.split(X, y)])
        """,
    },
    SELECTION: {
        "cv_means": """
            X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)
            scores = {name: cross_val_score(m, X_train, y_train, cv=folds) for name, m in candidates.items()}
            cv_means = pd.DataFrame(scores).mean()
        """,
        "best_name": "best_name = cv_means.idxmax()",
        "best_depth": """
            from sklearn.model_selection import GridSearchCV
            search = GridSearchCV(DecisionTreeClassifier(random_state=42), {"max_depth": range(1, 13)}, cv=folds)
            best_depth = search.fit(X_train, y_train).best_params_["max_depth"]
        """,
        "final_accuracy": """
            from sklearn import base, metrics
            fitted = base.clone(candidates[best_name]).fit(X_train, y_train)
            final_accuracy = metrics.accuracy_score(y_test, fitted.predict(X_test))
        """,
        "scaled_predictions": """
            scale = lambda rows: (rows - X_train.mean()) / X_train.std(ddof=0)
            knn = KNeighborsClassifier().fit(scale(X_train), y_train)
            scaled_predictions = pd.Series(knn.predict(scale(X_test)), index=X_test.index)
        """,
    },
    MULTICLASS: {
        "precisions": """
            from sklearn.metrics import classification_report, f1_score
            report = pd.DataFrame(classification_report(y_test, y_pred, output_dict=True))
            precisions, recalls = report.loc["precision", species], report.loc["recall", species[::-1]]
        """,
        "f1s": "f1s = dict(zip(species, f1_score(y_test, y_pred, average=None)))",
        "macro_f1": "macro_f1, micro_f1 = (f1_score(y_test, y_pred, average=how) for how in ('macro', 'micro'))",
        "weakest_class": "weakest_class = min(f1s, key=f1s.get)",
        "which_average": "Micro follows the large classes.",
    },
}
