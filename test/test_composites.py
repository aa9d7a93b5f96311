from dataclasses import replace

import cv2
import numpy as np
import pytest
from toys import TOY_RECIPE, toy_photo

from glass_perception.training.composites import (
    frosted_film,
    lettering,
    new_view_behind,
    spotless_panes,
    veiled_panes,
)
from glass_perception.training.drawn_glass import drawn_railing, drawn_wall
from glass_perception.training.recipe import Augmentation
from glass_perception.training.samples import Samples


def test_frosted_film_lies_on_panes_and_nowhere_else():
    covered = []
    for seed in range(20):
        rgb, mask = toy_photo(seed)
        changed = (frosted_film(rgb, mask, np.random.default_rng(seed)) != rgb).any(axis=2)
        assert changed[mask == 0].mean() < 0.05
        covered.append(changed[mask == 255].mean())
    assert min(covered) < 0.8 < 0.95 < max(covered)


def test_composites_change_only_what_they_label():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        (rgb, mask), (other, _) = toy_photo(seed), toy_photo(seed + 50)
        changed = (new_view_behind(rgb, mask, other, other, rng) != rgb).any(axis=2)
        assert changed[mask == 255].mean() > 0.95 > 0.05 > changed[mask == 0].mean()
        picture, labels = drawn_wall(rgb, np.zeros_like(mask), other, rng)
        assert ((picture == rgb).all(axis=2) & (labels == 255)).mean() < 0.01


def test_a_spotless_pane_adds_no_haze_to_its_view():
    for seed in range(20):
        (rgb, mask), (other, _) = toy_photo(seed), toy_photo(seed + 50, glass=False)
        picture = spotless_panes(rgb, mask, other, np.random.default_rng(seed))
        assert not (picture != rgb)[cv2.dilate(mask, None) == 0].any()
        inside = cv2.erode(mask, np.ones((9, 9))) == 255
        assert (np.percentile(picture[inside], 2, axis=0) < 20).all()  # the toy's own panes start at 130
        assert max(np.corrcoef(picture[inside, 1], view[inside, 1])[0, 1] for view in (rgb, other)) > 0.95


def test_a_picture_of_nothing_but_glass_is_not_swapped_for_a_view():
    (rgb, mask), (other, _) = toy_photo(0), toy_photo(50)
    assert np.array_equal(spotless_panes(rgb, np.full_like(mask, 255), other, np.random.default_rng(0)), rgb)


def test_a_veil_covers_the_panes_and_nothing_else():
    brightness = []
    for seed in range(20):
        (rgb, mask), (other, _) = toy_photo(seed), toy_photo(seed + 50)
        veiled = veiled_panes(rgb, mask, other, np.random.default_rng(seed))
        changed = (veiled != rgb).any(axis=2)
        assert changed[mask == 255].mean() > 0.95 > 0.05 > changed[mask == 0].mean()
        brightness.append(veiled[mask == 255].mean())
    assert min(brightness) < 60 < 220 < max(brightness)


@pytest.mark.parametrize("glass", [True, False])
def test_lettering_is_mostly_on_panes_but_also_without_them(glass):
    inked, only_on_panes = [], []
    for seed in range(40):
        rgb, mask = toy_photo(seed, glass)
        changed = (lettering(rgb, mask, np.random.default_rng(seed)) != rgb).any(axis=2)
        inked.append(changed.any())
        only_on_panes.append(changed.any() and not changed[cv2.dilate(mask, None) == 0].any())
    assert np.mean(inked) > 0.8
    if glass:
        assert 0.6 < np.mean(only_on_panes) < 1


def test_a_railing_of_bars_is_no_glass_and_one_of_panes_shows():
    shares = []
    for seed in range(30):
        (rgb, mask), (other, _) = toy_photo(seed, glass=False), toy_photo(seed + 50)
        picture, labels = drawn_railing(rgb, mask, other, np.random.default_rng(seed))
        changed = (picture != rgb).any(axis=2)
        assert changed.mean() > 0.02
        assert (~changed & (labels == 255)).mean() < 0.01
        shares.append((labels == 255).mean())
    assert 0.1 < np.mean(np.equal(shares, 0)) < 0.5
    assert all(share > 0.1 for share in shares if share)


def test_a_mosaic_has_several_photos_and_keeps_each_mask_on_its_own(toy_data):
    samples = Samples(toy_data, replace(TOY_RECIPE, augmentation=Augmentation(0.3, 0.4, mosaic=1)))
    panes = []
    for number in range(20):
        rgb, mask = samples[number]
        assert rgb.shape[:2] == mask.shape == TOY_RECIPE.network.input_size
        assert ((rgb[..., 1] > 110) == (mask == 255)).mean() > 0.96
        panes.append(cv2.connectedComponents(mask)[0] - 1)
    assert np.mean(panes) > 1.5  # a toy photo has one at most
