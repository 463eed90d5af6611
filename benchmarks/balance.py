"""python -m benchmarks.balance: does skill decide the game, on maps new to the baselines?"""

from collections import Counter, defaultdict
from statistics import fmean

from arena import BASELINES, Outcome, play_all, rate, round_robin

from .speed.results import Table


def baselines():
    replays = list(play_all(round_robin(list(BASELINES.values()), range(5000, 5100))))
    scores, played = defaultdict(Counter), defaultdict(list)
    for result in (replay.result for replay in replays):
        for seat, bot in enumerate(result.bots):
            scores[bot.name, result.bots[1 - seat].name][result.score(seat)] += 1
            played[bot.name].append((bot.aggression, bot.mobility))
    ratings = rate(map(Outcome.of, replays))
    names = [rating.name for rating in ratings]
    yield "Bot", "Rating (95%)", "Aggression", "Mobility", *(f"v {name}" for name in names[1:])
    for rank, each in enumerate(ratings):
        traits = (f"{fmean(trait):.2f}" for trait in zip(*played[each.name], strict=True))
        records = ["–".join(str(scores[each.name, n][s]) for s in (1, 0.5, 0)) for n in names]
        rating = f"{each.rating:.0f} ± {each.high - each.rating:.0f}"
        yield each.name, rating, *traits, *[""] * rank, *records[rank + 1 :]
    wins = Counter(replay.result.winner for replay in replays)
    summary = f"seat 0 won {wins[0]}, seat 1 won {wins[1]}, {wins[None]} drawn"
    yield f"all {len(replays)}", summary, *[""] * (len(names) + 1)


if __name__ == "__main__":
    header, *rows = baselines()
    print(Table("balance", header, rows))
