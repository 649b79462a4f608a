"""Sends a record for each key, with librdkafka's default partitioner.

Arguments: brokers, topic, keys.
"""

import sys

from confluent_kafka import Producer


def main(brokers: str, topic: str, *keys: str) -> None:
    producer = Producer({"bootstrap.servers": brokers})
    for key in keys:
        producer.produce(topic, key=key, value="value")
    sys.exit(producer.flush(60))


if __name__ == "__main__":
    main(*sys.argv[1:])
