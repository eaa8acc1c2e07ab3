"""Calls for a scripted model to make."""

from tests.support.scripted import Reply, say


def read(*paths, **more):
    return "read_files", {"paths": paths, **more}


def edit(*edits):
    return "edit_files", {
        "files": [{"path": p, "old_string": old, "new_string": new} for p, old, new in edits]
    }


def write(path, content):
    return "write_files", {"files": [{"path": path, "content": content}]}


def symbols(action, name=None, path=None):
    return "symbols", {"action": action, "name": name, "path": path}


def play(ken, steps, *flags, **more):
    """Runs `ken` with a generator for the model, which yields calls and is sent their results."""
    failures = []

    def answer(request):
        try:
            return Reply(calls=[steps.send(request.results[-1] if request.results else None)])
        except StopIteration:
            return say("Done.")
        except Exception as failure:
            failures.append(failure)
            return say("Failed.")

    ken.model.otherwise = answer
    done = ken(*flags, "go", **more)
    if failures:
        raise failures[0]
    assert next(steps, None) is None, "the turn ended before the last step"
    return done
