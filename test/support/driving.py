"""Feeding messages to a tracker as a node or a replay would, with no bag."""

from bayes_belief import Tracker
from bayes_belief.bags.definitions import get_schemas
from bayes_belief.bags.encode import serialize
from bayes_belief.bags.reader import Topic


class Driver:
    def __init__(self, settings):
        self.tracker, self.updates, self.forwarded = Tracker.from_dict(settings), [], []
        self.observations = []

    def send(self, topic, type, arrival, message, alter=bytes):
        if not self.tracker.subscriptions[topic].schema:
            self.tracker.bind(topic, get_schemas(Topic(topic, type))[0])
        return self.record(self.tracker.receive(topic, alter(serialize(type, message)), arrival))

    def wait_until(self, arrival):
        self.record(self.tracker.tick(arrival))

    def record(self, result):
        self.updates += result.updates
        self.forwarded += [each.message for each in result.forwarded]
        self.observations += [event.observation for event in result.events if event.observation is not None]
        return result

    @property
    def story(self):
        return [(round(update.time, 4), update.outcome) for update in self.updates]
