"""Scout, the agent that learns a model of a game and plans in it. docs/scout.md explains its terms.

Start with agent.py. The other files fall into five groups:

- Seeing: perception, grid, board, bits and state turn a frame into sprites on a ground.
- Predicting: model joins movement (with kinds, table, movement_learning, tracking and discovery),
  rules (with events, edits and lanes) and dangers. reliability keeps the model's track record.
- Wanting: guessing proposes goals, measures scores a board against one, and goals ranks them.
  curiosity, graph and memory put a value on what has not been tried.
- Planning: planner decides how much to think, and search finds the plan.
- Bookkeeping: knowledge holds all that has been learned; settings; telemetry.
"""
