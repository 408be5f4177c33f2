"""ROS 2: messages in (`inputs`), messages out (`outputs`), and their two users, `bag` and `node`."""
