"""Raykov and Little: graphs, the recurrence over their connected sets, trees and coverage."""
