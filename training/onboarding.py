"""Training a bundle's networks from renders, and adapting them to photographs."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fs6d_edge.networks.detector import Detector
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.synthesis.world import Subject, World
from fs6d_edge.training.detector_task import DetectorTask
from fs6d_edge.training.loop import Task, describe_device, train
from fs6d_edge.training.rotation_task import RotationTask
from fs6d_edge.training.translation_task import TranslationTask


def train_on_renders(world, minutes, folder):
    count = len(world.subjects)
    translation = TranslationTask(TranslationNet(count, pretrained=True), world, [])
    train(translation, minutes * 0.74, folder)
    rotation = RotationNet()
    rotation.encoder.load_state_dict(translation.net.encoder.state_dict())
    rotation.viewpoint.load_state_dict(translation.viewpoint.state_dict())
    train(RotationTask(rotation, translation.viewpoint_loss, world), minutes * 0.1, folder)
    train(DetectorTask(Detector(count, pretrained=True), world, []), minutes * 0.16, folder)
