"""The entry script of a stand-in for opc that starts up as the real one does: first its imports,
then its arguments, and only then the operators. It compiles with ../../opc."""
import runpy
import sys

import front_end

if __name__ == "__main__":
    front_end.begin_compile()
    sys.path.append(front_end.STAND_INS)
    runpy.run_path(f"{front_end.STAND_INS}/opc")
