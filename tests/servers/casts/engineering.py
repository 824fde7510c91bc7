"""The architect, and an engineer who plays a list of moves."""

from tests.servers.models import answer, call

PROTOCOL = {
    "command": ["python", "train.py", "--seed", "{seed}"],
    "arms": [{"name": "baseline", "arguments": []}, {"name": "shifted", "arguments": ["--shift"]}],
    "metrics": [{"name": "accuracy", "better": "higher", "pattern": r"accuracy (\S+)"}],
}
SIZING = {"seeds": 5, "smallest_effect": 0.05, "rationale": "Less would not be worth the time."}


def hand_in(**changes):
    return answer(summary="It can now train on shifted copies.", protocol=PROTOCOL | changes)


def stop():
    return answer(summary="There is nothing more to mend.")


def edit(path, old, new):
    return call("file_edit", path=path, old=old, new=new)


def engineer(*moves):
    """One move for each of its turns. A move may be a function of the request."""

    def play(request):
        move = moves[request.turn]
        return move(request) if callable(move) else move

    return play


CAST = {"Sizing": lambda _: answer(**SIZING)}
