"""The version, and how the compiled core was built and chosen."""

from mixlet import _core, _isa, _threads

__version__ = "0.2.0"


def show_config() -> None:
    """Print the version, the instruction set in use, the thread count and the compiler.

    Set the environment variable ``MIXLET_ISA`` to ``baseline``, ``avx2`` or ``avx512`` before the
    import to choose another instruction set, and ``OMP_NUM_THREADS`` to use fewer threads.
    """
    build = _core.describe_build()
    print(f"mixlet           {__version__}")
    print(f"instruction set  {_isa.CHOSEN} ({build['vector_bits']}-bit vectors)")
    print(f"available        {', '.join(_isa.AVAILABLE)}")
    print(f"threads          {_threads.count(None)}")
    print(f"compiler         {build['compiler']}")
    print(f"Eigen            {build['eigen']}")
