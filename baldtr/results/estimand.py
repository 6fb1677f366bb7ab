"""State in words what a value is."""

from baldtr.data.trajectories import Trajectories


def estimand(data: Trajectories) -> str:
    roles, n_steps = data.roles, data.n_steps
    span = f"{n_steps} step{'s' * (n_steps != 1)}"
    if roles.kind == "event":
        what = f"The risk of {roles.reward!r} within {span}"
    elif roles.kind == "outcome" or data.is_risk:
        what = f"The {'risk' if data.is_risk else 'mean'} of {roles.reward!r} after {span}"
    else:
        what = f"The expected sum of {roles.reward!r} over {span}"
    lost = any(
        step.lost_before_decision.any()
        or step.lost_after_decision.any()
        or step.lost_after_reward.any()
        for step in data.steps
    )
    text = f"{what}, had everyone followed the regime" + " and stayed in follow-up" * lost
    if roles.sampling_weight:
        text += f", in the population that {roles.sampling_weight!r} represents"
    if roles.competing:
        return (
            f"{text}. {roles.competing!r} competes: those who have it count as free of the event."
        )
    ends = roles.kind == "reward" and any(
        (
            ~step.continues
            & ~step.lost_after_reward
            & (step.lost_before_decision + step.lost_after_decision == 0)
        ).any()
        for step in data.steps[:-1]
    )
    return f"{text}." + " Nothing is earned after a trajectory ends." * ends
