"""KERL's recommender: Qiu et al., "Knowledge Graphs and Pre-trained Language Models enhanced Representation Learning
for Conversational Recommender Systems", arXiv:2312.10967. Equation numbers are the paper's.

A tensor's name ends in its axes: B contexts or descriptions, L tokens or mentions, E entities, I items, D features.
"""
