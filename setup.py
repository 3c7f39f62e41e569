"""Build the native code where a compiler allows. Everything else is in pyproject.toml."""

from pathlib import Path

from setuptools import Extension, setup

SOURCES = Path("src/capstext/native/c")

setup(
    ext_modules=[
        Extension(
            "capstext.native._core",
            sorted(path.as_posix() for path in SOURCES.glob("*.c")),
            depends=sorted(path.as_posix() for path in SOURCES.glob("*.h")),
            extra_compile_args=[
                "-O2",
                "-ftree-vectorize",
                "-fno-fast-math",  # whatever CFLAGS say, since `exponential` relies on rounding
                "-fno-math-errno",
                "-fvisibility=hidden",
                "-g0",
            ],
            optional=True,
        )
    ]
)
