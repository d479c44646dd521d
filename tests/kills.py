"""Kill a process at random moments of its work, and check the graph that it leaves.

    python -m tests.kills ADDRESS KILLS [SEED]

This erases the graph at ADDRESS. Each victim is forked from this warm process, so a kill costs
little. It repeats one operation while a second thread records events, and reports through a pipe
when each operation begins and when it is acknowledged. The graph holds counts, so a change that
is applied twice shows as clearly as one that is lost.
"""

import gc
import itertools
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd

import graphrec

OPERATIONS = ("rate", "load", "build", "refresh", "forget")
SPECS = ("item-knn:keep=3", "item-knn:keep=6")
KILLS_PER_GRAPH = 25


def purchases(chance, name, users):
    return [
        [f"{name}-{user}", f"item {item}", chance.randint(1, 3)]
        for user in range(users)
        for item in chance.sample(range(30), 5)
    ]


def perform(graph, name, argument):
    if name == "load":
        frame = pd.DataFrame(argument, columns=["user", "item", "count"])
        graph.load(frame.assign(order=frame["user"], timestamp=1_700_000_000))
    elif name == "rate":
        graph.add_events([{"user": u, "item": i, "count": count} for u, i, count in argument])
    elif name == "ask":  # On the embedded store this applies the journal, and then checkpoints.
        graph.history(argument)
        graph.close()
    elif name == "refresh":
        graph.refresh()
    else:
        getattr(graph, name)(argument)


def after(state, name, argument):
    """The counts and the model's method once an operation is complete."""
    counts, spec = state
    if name in ("load", "rate"):
        counts = counts.copy()
        for user, item, count in argument:
            counts[user, item] += count
    elif name == "forget":
        counts = Counter({pair: count for pair, count in counts.items() if pair[0] != argument})
    return counts, argument if name == "build" else spec


def steps(name, chance, label, state, embedded):
    """The operations of one thread, without end."""
    users = sorted({user for user, _ in state[0] if not user.startswith("live")})
    chance.shuffle(users)
    for number in itertools.count():
        if name in ("rate", "refresh"):
            events = [[f"live {chance.randrange(9)}", f"item {chance.randrange(40)}", 1]] * 2
            yield "rate", [*events, [f"live {label}", "item 0", 1]]
        if name == "rate" and embedded:
            yield "ask", f"live {label}"
        elif name == "load":
            yield name, purchases(chance, f"{label}.{number}", 10)
        elif name == "build":
            yield name, SPECS[(SPECS.index(state[1]) + number + 1) % 2]
        elif name == "forget":
            yield name, users[number]
        elif name == "refresh":
            yield name, None


def work(address, pipe, thread, operations, pause):
    try:
        graph = graphrec.connect(address)
        for name, argument in operations:
            os.write(pipe, json.dumps([thread, name, argument]).encode() + b"\n")
            perform(graph, name, argument)
            os.write(pipe, json.dumps([thread, None, None]).encode() + b"\n")
            time.sleep(pause)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def kill_one(address, name, label, state, chance, seconds):
    """What was acknowledged, and what each thread had begun and not finished."""
    embedded, (reader, writer) = "://" not in address, os.pipe()
    main = steps(name, random.Random(chance.random()), label, state, embedded)
    live = steps("rate", random.Random(chance.random()), label, state, embedded=False)
    gc.collect()  # Or the victim may free an engine whose threads it has not inherited.
    if not (victim := os.fork()):
        threading.Thread(target=work, args=(address, writer, 1, live, seconds / 5)).start()
        work(address, writer, 0, main, 0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        lines = [pipe.readline()]
        time.sleep(chance.uniform(0, 2 * seconds))
        os.kill(victim, signal.SIGKILL)
        assert os.waitpid(victim, 0)[1] == signal.SIGKILL, "the victim failed by itself"
        lines += pipe.readlines()
    begun, acknowledged = {}, []
    for thread, *step in map(json.loads, lines):
        if step[0]:
            begun[thread] = step
        else:
            acknowledged.append(begun.pop(thread))
    return acknowledged, begun


def observed(graph):
    """The state of a graph, which must agree with itself and answer."""
    ratings = graph.ratings().to_frame()
    counts = Counter({(row.user, row.item): row.rating for row in ratings.itertuples()})
    events = graph.query(
        "MATCH (u:User)-[e:EVENT]->(i:Item) RETURN u.id, i.id, sum(e.count)"
    ).to_numpy()
    assert {(user, item): count for user, item, count in events} == counts
    for label in ("User", "Item"):
        totals = graph.query(f"MATCH (n:{label}) RETURN sum(n.count), sum(n.count * n.mean)")
        assert [round(total) for total in totals.iloc[0]] == [len(counts), counts.total()]
    (model,) = graph.models().itertuples()
    assert len(graph.model().edges) == model.edges > 0
    assert len(graph.recommend(ratings["user"][0], 3)) == 3
    return counts, next(spec for spec in SPECS if spec.partition(":")[2] in model.method)


def check(address, state, unfinished, on_a_copy):
    """Each unfinished operation must have happened whole, or not at all."""
    with tempfile.TemporaryDirectory() as folder:
        if on_a_copy:  # So that the next victim finds what this one left, and may die mending it.
            shutil.copytree(Path(address).parent, folder, dirs_exist_ok=True)
            address = str(Path(folder, Path(address).name))
        with graphrec.connect(address) as graph:
            if "://" in address:  # There the next writer undoes a load, and forget is run again.
                graph.add_events([])
                for name, argument in unfinished:
                    with suppress(graphrec.UnknownIdError):
                        if name == "forget":
                            graph.forget(argument)
            found = observed(graph)
    possible = [state]
    for step in unfinished:
        possible += [after(each, *step) for each in possible]
    assert found in possible, (found[0] - state[0], state[0] - found[0], found[1], unfinished)
    return found


def start_afresh(address, chance):
    """A new graph, its state, and how long each operation takes on it."""
    state, seconds = (Counter(), SPECS[0]), {}
    with graphrec.connect(address) as graph:
        graph.drop_all()
        first = [("load", purchases(chance, "first", 60)), ("build", SPECS[0])]
        for name in ("first", *OPERATIONS):
            made = steps(name, chance, "warm", state, "://" not in address)
            start = time.monotonic()
            count = 2 if name in ("rate", "refresh") else 1
            for step in first if name == "first" else list(itertools.islice(made, count)):
                perform(graph, *step)
                state = after(state, *step)
            seconds[name] = time.monotonic() - start
    return check(address, state, [], on_a_copy=False), seconds


def main(address, kills, seed=0):
    chance, tally = random.Random(seed), Counter()
    start_afresh(address, chance)  # Loads the kernels.
    for number in range(kills):
        if number % KILLS_PER_GRAPH == 0:
            state, seconds = start_afresh(address, chance)
        name = OPERATIONS[number % len(OPERATIONS)]
        acknowledged, begun = kill_one(address, name, number, state, chance, seconds[name])
        for step in acknowledged:
            state = after(state, *step)
        tally.update(["kills"] + ["acknowledged"] * sum(step[0] != "ask" for step in acknowledged))
        tally.update(f"in {step[0]}" for thread, step in begun.items() if thread == 0)
        tally["with a live change under way as well"] += 1 in begun
        embedded = "://" not in address
        if embedded:
            left = Path(address).parent.glob(f"{Path(address).name}.*")
            tally.update(f"left {path.suffix}" for path in left if path.suffix != ".locks")
        state = check(address, state, list(begun.values()), embedded and chance.random() < 0.5)
    print(json.dumps(dict(sorted(tally.items()))))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
