"""Hosts the librdkafka consumers of internal/staging, one thread each.

It reads commands from standard input, which internal/staging/members_test.go describes.
"""

import random
import sys
import threading
import time
from functools import cached_property

from confluent_kafka import Consumer, Message, Producer, TopicPartition


class Member(threading.Thread):
    def __init__(self, settings: list[str]) -> None:
        super().__init__(daemon=True)
        self.settings = dict(setting.split("=", 1) for setting in settings)
        self.cost = float(self.settings["cost"])
        self.stopping = threading.Event()
        self.busy_until = 0.0

    def run(self) -> None:
        consumer = Consumer({key: value for key, value in self.settings.items() if "." in key})
        consumer.subscribe(self.settings["topics"].split(","), on_assign=self.warm_up)
        while not self.stopping.is_set():
            message = consumer.poll(1)
            if message is None or message.error() is not None:
                continue
            match message.value():
                case b"poison":
                    consumer.pause([TopicPartition(message.topic() or "", message.partition() or 0)])
                    continue
                case b"hang":
                    self.stopping.wait()
                case b"invalid":
                    self.dead_letter(message)
                case _:
                    self.work()
            consumer.store_offsets(message)
        consumer.close()

    def warm_up(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        if partitions:
            self.stopping.wait(float(self.settings["warmup"]))

    def work(self) -> None:
        # A sleep that overruns is made up for, so that a busy machine does not change the member's pace.
        now = time.monotonic()
        self.busy_until = max(self.busy_until, now - 0.1) + self.cost * random.uniform(0.5, 1.5)
        time.sleep(max(0, self.busy_until - now))

    @cached_property
    def producer(self) -> Producer:
        return Producer({"bootstrap.servers": self.settings["bootstrap.servers"]})

    def dead_letter(self, message: Message) -> None:
        # As home-made dead letters often do, it names neither the group nor the error.
        self.producer.produce(self.settings["dlt"], message.value(), message.key())
        self.producer.poll(0)


def main() -> None:
    members: dict[str, Member] = {}
    for line in sys.stdin:
        match line.split():
            case ["start", name, *settings]:
                members[name] = Member(settings)
                members[name].start()
            case ["cost", name, seconds]:
                members[name].cost = float(seconds)
            case ["stop", name]:
                members[name].stopping.set()
            case _:
                raise ValueError(line)


if __name__ == "__main__":
    main()
