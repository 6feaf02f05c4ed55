"""The Celery back end: workers on any machine, which share nothing with the server but Redis.

No setting of Celery prevents both lost and doubled tasks. So Celery only delivers a batch, once,
to the queue of one worker, and the dispatcher resends what a worker's heartbeat stops naming.
"""
