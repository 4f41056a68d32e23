"""Operations and subscriptions over server-sent events, WebSockets and multipart responses."""
