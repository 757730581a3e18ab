import cv2


def write_frames(folder, frames):
    """A new folder of RGB `frames`, for a run that need not go through the whole demo clip."""
    folder.mkdir()
    for number, rgb in enumerate(frames):
        cv2.imwrite(str(folder / f"{number:03}.png"), cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
