"""Operations and subscriptions over server-sent events and WebSockets."""
