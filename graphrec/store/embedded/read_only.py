"""Refusing statements that do more than read the graph.

A read-only database refuses CREATE, SET and the like by itself, but it still checkpoints, attaches
other databases, installs extensions, and reads and writes any file.
"""

import re

from graphrec.errors import StoreError

_TEXT_OR_COMMENT = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`)|/\*.*?\*/|//[^\r\n]*""", re.DOTALL
)
_READING_STATEMENT = re.compile(
    r"\s*((EXPLAIN(\s+LOGICAL)?|PROFILE)\s+)?(MATCH|OPTIONAL|UNWIND|WITH|RETURN|CALL)\b"
)
_FILE_SCAN = re.compile(r"LOAD\W+(FROM|WITH\W+HEADERS)")
_CALL = re.compile(r"(?<![A-Z_.$:])CALL\b\s*(?:(?P<function>[\w`]+)\s*\()?")
_READING_FUNCTIONS = {
    *("CATALOG_VERSION", "CURRENT_SETTING", "DB_VERSION", "SHOW_CONNECTION", "SHOW_FUNCTIONS"),
    *("SHOW_INDEXES", "SHOW_MACROS", "SHOW_SEQUENCES", "SHOW_TABLES", "SHOW_WARNINGS"),
    *("STATS_INFO", "STORAGE_INFO", "TABLE_INFO"),
}


def reading_only(cypher: str) -> str:
    """The Cypher without its comments, so that the engine runs just what was checked here."""
    cypher = _TEXT_OR_COMMENT.sub(lambda found: found["text"] or " ", cypher)
    words = _TEXT_OR_COMMENT.sub("`", cypher).upper()
    for statement in filter(str.strip, words.split(";")):
        if not (start := _READING_STATEMENT.match(statement)):
            raise _refused(" ".join(statement.split()[:2]))
        if _FILE_SCAN.search(statement):
            raise _refused("LOAD FROM")
        for call in _CALL.finditer(statement):
            # Only a statement can set an option. Elsewhere the word may be a variable's name.
            starts = call.start() < start.end()
            if (call["function"] or starts) and call["function"] not in _READING_FUNCTIONS:
                raise _refused(f"CALL {(call['function'] or '').lower()}".strip())
    return cypher


def _refused(what: str) -> StoreError:
    return StoreError(
        f"A read-only query may only read the graph, and '{what}' does not. "
        "Give --write to change the graph, or check the spelling."
    )
