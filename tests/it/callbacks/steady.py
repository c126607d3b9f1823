"""Takes out of a result what differs from run to run, and the errors that each runner words in its own way."""

VARYING = {"start", "end", "delta", "src", "ansible_job_id", "results_file", "_ansible_delegated_vars"}


def steady(value):
    if isinstance(value, list):
        return [steady(item) for item in value]
    if not isinstance(value, dict):
        return value
    left_out = VARYING | ({"msg"} if value.get("unreachable") else set())
    kept = {key: steady(item) for key, item in value.items() if key not in left_out}
    # In a loop's summary, rplay's items lack the keys that are for callbacks alone.
    if isinstance(kept.get("results"), list):
        kept["results"] = [without_internals(item) for item in kept["results"]]
    return kept


def without_internals(item):
    return {key: value for key, value in item.items() if not key.startswith("_ansible_") and key != "exception"}


def without_repeats(lines):
    """How often a job is polled depends on the machine."""
    return [line for at, line in enumerate(lines) if "async_poll" not in line or line != lines[at - 1]]
