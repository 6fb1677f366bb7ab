import subprocess
import sys


def test_importing_baldtr_loads_nothing_slow():
    slow = {"cvxpy", "matplotlib", "sklearn", "statsmodels", "joblib"}
    code = f"import sys, baldtr; print(sorted({slow} & set(sys.modules)))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert printed.stdout.strip() == b"[]"
