"""A small attentional network, trained from scratch, that rescores n-best lists."""
