"""A subscription that takes its type and reliability from whoever publishes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

try:
    from rclpy.event_handler import SubscriptionEventCallbacks, UnsupportedEventTypeError
except ImportError:  # Humble
    from rclpy.qos_event import (  # type: ignore[no-redef]
        SubscriptionEventCallbacks,
        UnsupportedEventTypeError,
    )

# With a depth of 1, DDS silently discards the large frames that arrive while it repairs an earlier one.
QUEUE_DEPTH = 10
LATCHED = DurabilityPolicy.TRANSIENT_LOCAL


class Offer(NamedTuple):
    message_type: type
    reliability: ReliabilityPolicy
    durability: DurabilityPolicy = DurabilityPolicy.VOLATILE


def type_name(message_type: type) -> str:
    """The name in the ROS graph, such as sensor_msgs/msg/Image."""
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


class MatchingSubscription:
    """Best effort matches every publisher but loses large messages, so it is used only where it must be."""

    def __init__(
        self,
        node: Node,
        topic: str,
        message_types: Sequence[type],
        on_message: Callable[[Any], None],
        on_lost: Callable[[int], None] = lambda count: None,
        may_be_latched: bool = False,
    ) -> None:
        self.topic = topic
        self.subscribed_as: Offer | None = None
        self._node = node
        self._message_types = message_types
        self._on_message = on_message
        self._on_lost = on_lost
        self._may_be_latched = may_be_latched
        self._subscription: Subscription | None = None

    def offer(self) -> Offer | None:
        """What reaches all the topic's publishers of our most preferred type, if there are any."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        for message_type in self._message_types:
            name = type_name(message_type)
            offered = [each.qos_profile for each in publishers if each.topic_type == name]
            if any(qos.reliability == ReliabilityPolicy.BEST_EFFORT for qos in offered):
                return Offer(message_type, ReliabilityPolicy.BEST_EFFORT)
            if self._may_be_latched and {qos.durability for qos in offered} == {LATCHED}:
                return Offer(message_type, ReliabilityPolicy.RELIABLE, LATCHED)
            if offered:
                return Offer(message_type, ReliabilityPolicy.RELIABLE)
        return None

    def follow_publishers(self) -> None:
        """Subscribe, or subscribe anew if the publishers have changed. Call this regularly."""
        # Lazy bridges publish only once somebody subscribes, so we cannot wait for them.
        wanted = self.offer() or Offer(self._message_types[0], ReliabilityPolicy.RELIABLE)
        if self.subscribed_as is None:
            self._subscribe(wanted)
        elif wanted != self.subscribed_as:
            # The next call subscribes: DDS refuses a new type until the executor lets go of the old one.
            self.close()

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self.subscribed_as = None

    def _subscribe(self, offer: Offer) -> None:
        qos = QoSProfile(depth=QUEUE_DEPTH, reliability=offer.reliability, durability=offer.durability)
        arguments = (offer.message_type, self.topic, self._on_message, qos)
        # The default callbacks would warn of the very QoS mismatch that we are about to repair.
        events = SubscriptionEventCallbacks(message_lost=self._count_lost, use_default_callbacks=False)
        try:
            self._subscription = self._node.create_subscription(*arguments, event_callbacks=events)
        except UnsupportedEventTypeError:  # not every middleware reports losses
            self._subscription = self._node.create_subscription(*arguments)
        self.subscribed_as = offer

    def _count_lost(self, event: Any) -> None:
        self._on_lost(event.total_count_change)
