"""Usage: hang_up.py FILE COMMAND…

Runs the command on a terminal, and closes that once FILE exists. Prints the exit status, or minus the signal.
"""

import os
import pty
import sys
import time

child, terminal = pty.fork()
if child == 0:
    os.execvp(sys.argv[2], sys.argv[2:])
while not os.path.exists(sys.argv[1]):
    time.sleep(0.02)
os.close(terminal)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
