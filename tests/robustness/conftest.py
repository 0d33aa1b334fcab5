import sys
from pathlib import Path

# The tests share modules with the scripts beside them.
sys.path.insert(0, str(Path(__file__).parent))
