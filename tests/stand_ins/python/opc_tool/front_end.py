"""The imports of the stand-in. Each run of them is logged as an `import` event.

STAND_IN_IMPORT  Python that is run here, in this module, such as to burn time or start a thread
STAND_IN_FORKED  Python that is run before a compile, but only in a fork of the importing process
"""
import json
import os
import time

STAND_INS = os.environ["STAND_INS"]
IMPORTER = os.getpid()


def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def act(actions):
    os.environ["STAND_IN_ACTIONS"] = actions


def begin_compile():
    if os.getpid() != IMPORTER:
        exec(os.environ.get("STAND_IN_FORKED", ""), globals())


with open(os.environ.get("STAND_IN_LOG", os.devnull), "a", encoding="utf-8") as log:
    log.write(json.dumps({"event": "import", "pid": IMPORTER}) + "\n")
exec(os.environ.get("STAND_IN_IMPORT", ""))
