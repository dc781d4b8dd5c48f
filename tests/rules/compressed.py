import numpy as np
from harness import case, job, near_miss


def volume():
    return np.random.default_rng(0).integers(0, 200, (120, 120, 100), np.int16)


@case("Unpack the files once", env="arrays", imports=["nibabel"])
def gzipped_scan(fixed):
    import nibabel

    path = "scan.nii" if fixed else "scan.nii.gz"
    nibabel.save(nibabel.Nifti1Image(volume(), np.eye(4)), path)
    return job(lambda index: np.array(nibabel.load(path).dataobj[:, :, index % 100]))


@case("np.savez in place of np.savez_compressed")
def npz(fixed):
    save = np.savez if fixed else np.savez_compressed
    save("scan.npz", volume=volume()[:60])
    return job(lambda _: np.load("scan.npz")["volume"], 160, batch_size=4, collate_fn=lambda scans: scans[0][0])


@near_miss()
def stored_zip(_):
    return npz(True)
