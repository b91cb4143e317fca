"""Choosing each recipe's stage, widening and weight, by the score of the whole pool.

A network goes on improving the pool's mean well after it has become too sure of itself, so stopping
each at its own best likelihood stops too early. And recipes that disagree already widen the pool.
"""

from collections import Counter
from collections.abc import Mapping
from functools import cache

from mixlet import tuning
from mixlet.ensemble.out_of_fold import Choice, OutOfFold


def stack(table: OutOfFold, can_split: bool = False) -> dict[str, Choice]:
    """Return the choices for the recipes that have a part."""
    alone = calibrate_each(table)
    choices = weigh(table, alone)
    for name in choices:
        choices[name] = calibrate(table, name, choices, choices[name].stage, can_split)
    return weigh(table, alone | choices)


def calibrate_each(table: OutOfFold) -> dict[str, Choice]:
    """Return the best stage and widening of each recipe on its own."""
    return {name: calibrate(table, name, {name: Choice(0, 0, 1.0)}) for name in table.entries}


def calibrate(
    table: OutOfFold,
    name: str,
    choices: Mapping[str, Choice],
    earliest: int = 0,
    can_split: bool = False,
) -> Choice:
    """Return one recipe's best stage and widening, in the pool of these choices."""
    choice, rest = choices[name], {other: c for other, c in choices.items() if other != name}
    others = table.pool(rest) if rest else None
    lowest, highest = (round(end / tuning.WIDENING_STEP) for end in table.head.widenings)

    @cache
    def score(option: Choice) -> float:
        ours = table.prediction(name, option)
        size = option.widening(False) ** 2 + (option.split * tuning.WIDENING_STEP / 2) ** 2
        prior = size / (2 * tuning.WIDENING_PRIOR**2)
        return table.score(ours if others is None else others.blend(ours, choice.weight), prior)

    def downhill(option: Choice) -> Choice:
        for direction in 1, -1:
            while lowest <= (steps := option.steps + direction) <= highest and (
                score(moved := option._replace(steps=steps)) < score(option)
            ):
                option = moved
        return option

    splits = tuning.SPLITS if can_split and highest > lowest else (0,)
    found = [choice._replace(stage=earliest, split=0)]
    for split in splits:
        for stage in range(earliest, len(table.entries[name].stages)):
            found.append(downhill(found[-1]._replace(stage=stage, split=split)))
    return min(found, key=score)


def weigh(table: OutOfFold, choices: Mapping[str, Choice]) -> dict[str, Choice]:
    """Deal the weight out in equal shares, each to the recipe that then helps the most."""
    predictions = {name: table.prediction(name, c) for name, c in choices.items()}
    pools, shares = predictions, Counter[str]()
    for n in range(1, tuning.N_SHARES + 1 if len(choices) > 1 else 2):
        best = min(pools, key=lambda name: table.score(pools[name]))
        pools = {name: pools[best].blend(one, 1 / (n + 1)) for name, one in predictions.items()}
        shares[best] += 1
    return {
        name: choice._replace(weight=shares[name] / shares.total())
        for name, choice in choices.items()
        if name in shares
    }
