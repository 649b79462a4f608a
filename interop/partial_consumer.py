"""Commits each partition up to an offset, then stays in the group and commits no more.

Arguments: brokers, group, topic, group protocol, offset.
"""

import sys

from confluent_kafka import Consumer


def main(brokers: str, group: str, topic: str, protocol: str, stop_at: str) -> None:
    consumer = Consumer(
        {
            "bootstrap.servers": brokers,
            "group.id": group,
            "group.protocol": protocol,
            "client.id": "librdkafka",
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
        }
    )
    consumer.subscribe([topic])
    while True:
        message = consumer.poll(0.2)
        if message is not None and message.error() is None and message.offset() == int(stop_at) - 1:
            consumer.commit(message=message, asynchronous=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
