"""Prints the rows of a database from export-to-sqlite.py, sorted, with each id replaced by its row.

Samples keep their ids, since both exports number them in order of time.
"""
import functools
import sqlite3
import sys

TABLE_OF = {"evsel_id": "selected_events", "machine_id": "machines", "dso_id": "dsos",
            "to_dso_id": "dsos", "symbol_id": "symbols", "to_symbol_id": "symbols",
            "thread_id": "threads", "c_thread_id": "threads", "thread_in_id": "threads",
            "thread_out_id": "threads", "process_id": "threads", "comm_id": "comms",
            "comm_in_id": "comms", "comm_out_id": "comms", "call_path_id": "call_paths",
            "parent_call_path_id": "call_paths"}
# The columns that stand for a row when another row refers to it.
KEY_OF = {"selected_events": ["name"], "machines": ["pid"], "dsos": ["short_name"],
          "symbols": ["name", "sym_start"], "threads": ["tid"], "comms": ["comm", "c_time"],
          "call_paths": ["parent_id", "symbol_id", "ip"], "calls": ["call_id", "return_id"]}

database = sqlite3.connect(sys.argv[1])
database.row_factory = sqlite3.Row
tables = {name: {row["id"]: row for row in database.execute(f"SELECT * FROM {name}")}
          for name, in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def cell(table, row, column):
    target = table if column == "parent_id" else TABLE_OF.get(column)
    return key(target, row[column]) if target and row[column] else str(row[column])


@functools.lru_cache(None)
def key(table, number):
    return "/".join(cell(table, tables[table][number], column) for column in KEY_OF[table])


for name, rows in sorted(tables.items()):
    first = 0 if name in ("samples", "branch_types") else 1
    for line in sorted(" ".join(cell(name, row, column) for column in row.keys()[first:])
                       for row in rows.values()):
        print(name, line)
