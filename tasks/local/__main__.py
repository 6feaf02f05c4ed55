"""A worker process: batches come on standard input, and outcomes leave on standard output."""

import os
import queue
import signal
import sys
import threading

from tasks.local.frames import receive, send


def _listen(inbox: queue.SimpleQueue[tuple[str, bytes]]) -> None:
    """The pipe closes however the server ends, and that ends the worker, even in mid-batch."""
    try:
        while True:
            inbox.put(receive(sys.stdin.buffer, tuple[str, bytes]))
    finally:
        os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server to act on
    outcomes = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a stray print must not reach the pipe
    inbox: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[inbox], daemon=True).start()

    from tasks.execution import execute, warm_up
    from tasks.kinds import kind_names

    # One worker compiles the kernels, and the others find them on disk.
    compiles = "--compile" in sys.argv
    cold = kind_names()
    while True:
        if cold and inbox.empty():
            warm_up(cold.pop(), compiles)
        else:
            send(outcomes, execute(*inbox.get()))


if __name__ == "__main__":
    main()
