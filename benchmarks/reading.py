"""Time and peak memory to read 90 and 900 days of a closed loop's export, in each format.

Run `python benchmarks/reading.py [FORMAT...]`. Each file is read in a new process, whose peak includes the libraries.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.readers.exports import WRITERS, live

DAYS = (90, 900)
# VmHWM starts afresh in a new program, where ru_maxrss would inherit this one's.
READ = """
import json, re, resource, sys, time
from pathlib import Path
from replay_core.readers import read_recording
start = time.process_time()
recording = read_recording(sys.argv[1])
seconds = time.process_time() - start
status = Path("/proc/self/status")
if status.exists():
    peak = int(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]) * 1024
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([len(recording.glucose_mg_dl), seconds, peak / 1e6]))
"""


def measure(files: dict[str, bytes], readings: int) -> tuple[float, float, float]:
    """Megabytes on disk, CPU seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            (Path(folder) / name).write_bytes(content)
        found, seconds, peak_mb = json.loads(subprocess.check_output([sys.executable, "-c", READ, folder]))
    assert found == readings, f"read {found} of {readings} readings"
    return sum(map(len, files.values())) / 1e6, seconds, peak_mb


def main() -> None:
    lived = [live("2023-01-15", days) for days in DAYS]
    print(f"{'':18}" + "".join(f"{f'{days} days: file':>16}{'CPU':>8}{'peak':>9}" for days in DAYS) + "   time ratio")
    for write in WRITERS:
        if write.__name__ in (sys.argv[1:] or [write.__name__]):
            results = [measure(write(slots), len(slots)) for slots in lived]
            cells = "".join(f"{size:13.1f} MB{seconds:6.2f} s{peak:6.0f} MB" for size, seconds, peak in results)
            print(f"{write.__name__:18}{cells}{results[1][1] / results[0][1]:12.1f}×", flush=True)


if __name__ == "__main__":
    main()
