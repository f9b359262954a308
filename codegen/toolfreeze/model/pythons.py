"""What every supported Python agrees on. The build asks here, so that output is the same on all."""

import builtins
import re
import sys
from unicodedata import ucd_3_2_0

# The builtins that only some Pythons have, or that `site` adds, and the modules that came or went.
_UNEVEN_BUILTINS = (
    "ImportCycleError PythonFinalizationError WindowsError frozendict sentinel "
    "_ __lazy_import__ copyright credits exit help license quit"
)
_UNEVEN_MODULES = (
    "aifc annotationlib asynchat asyncore audioop cgi cgitb chunk compression crypt distutils "
    "imghdr imp lib2to3 mailcap msilib nis nntplib ossaudiodev pipes profiling smtpd sndhdr spwd "
    "sre_compile sre_constants sre_parse sunau telnetlib uu xdrlib"
)
BUILTINS = frozenset({*dir(builtins), *_UNEVEN_BUILTINS.split()})
STANDARD_MODULES = sys.stdlib_module_names - set(_UNEVEN_MODULES.split())

# An indent with white space other than spaces and tabs, which Python 3.13 stopped removing.
ODD_INDENT = re.compile(r"^[ \t]*[^\S \t\n][^\S\n]*", re.MULTILINE)
_OLD_EMOJI = re.compile("[\U0001f300-\U0001f6d7\U0001f900-\U0001f9ff]")
_RECASED = "\u019b\u0264\u0295"


def cleandoc(text: str) -> str:
    """Do what `inspect.cleandoc` does, with any white space in an indent taken for a space."""
    # Slow to import, and a build with no change has no use for it.
    import inspect

    return inspect.cleandoc(ODD_INDENT.sub(lambda odd: " " * len(odd[0]), text.expandtabs()))


def is_settled(character: str) -> bool:
    """Whether a character is old enough to have one case and one `repr` on every Python."""
    is_old = ucd_3_2_0.category(character) != "Cn" and character not in _RECASED
    return is_old or bool(_OLD_EMOJI.match(character))
