"""Run independent jobs through joblib, with a progress bar on a terminal."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from baldtr.numerics.threads import one_blas_thread

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], n_jobs: int | None, label: str
) -> list[Result]:
    """Results come in the order of the jobs, and do not depend on `n_jobs`."""
    from joblib import Parallel, delayed
    from tqdm.auto import tqdm

    results = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(_run)(work, job) for job in jobs
    )
    return list(tqdm(results, desc=label, total=len(jobs), delay=1, leave=False, disable=None))


def _run(work: Callable[[Job], Result], job: Job) -> Result:
    with one_blas_thread():
        return work(job)
