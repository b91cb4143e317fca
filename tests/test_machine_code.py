"""The shipped builds' machine code, which can be read on any CPU."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import mixlet as mx

BUILDS = sorted(Path(mx._core.__file__).parent.glob("_core_*.so"))
pytestmark = [
    pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64 code"),
    pytest.mark.skipif(not shutil.which("objdump"), reason="objdump is not installed"),
    pytest.mark.skipif(
        mx._core.describe_build()["sanitized"] == "yes", reason="sanitizers use the stack"
    ),
]


def innermost_loops(path):
    """Yield the instructions of each loop that has no other jump in it."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", path], text=True)
    block = {}
    for address, instruction in re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE):
        block[address] = instruction
        if instruction.startswith(("j", "ret", "call")):
            if (target := [*instruction.split(), ""][1]) in block:
                yield list(block.values())[list(block).index(target) :]
            block = {}


def is_product(loop):
    """The builds have no symbols, but no other loop only spreads numbers, multiplies and adds."""
    on_packs = [line for line in loop if re.search("%[xyz]mm", line)]
    spreads = [line for line in on_packs if re.search("broadcast|{1to|shufp|unpckl|movddup", line)]
    products = [line for line in on_packs if re.match(r"(vfmadd\d+|mul)p", line)]
    others = [line for line in on_packs if not re.match("v?mov|addp", line)]
    return len(spreads) >= 2 and len(products) >= 4 and {*others} <= {*spreads, *products}


def touches_the_stack(instruction):
    # Without a frame pointer, %rbp is an ordinary register, but a product's loop stores nothing.
    is_store = re.match(r"v?mov\w+ +%\w+,.*\(", instruction)
    return bool(is_store or re.search(r"\(%rsp|-0x\w+\(%rbp\)", instruction))


@pytest.mark.parametrize("path", BUILDS, ids=lambda path: path.name.split(".")[0])
def test_the_products_keep_their_sums_in_registers(path):
    products = list(filter(is_product, innermost_loops(path)))
    assert len(products) >= 16  # of 6 heights, 2 or 4 widths and 2 precisions
    spilling = [loop for loop in products if any(map(touches_the_stack, loop))]
    assert not spilling, f"{len(spilling)} loops, such as:\n" + "\n".join(spilling[-1])
