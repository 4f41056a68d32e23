"""Source-neutral records, and the pure rules that apply to them."""
