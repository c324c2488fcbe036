def median(numbers: list[float]) -> float:
    return sorted(numbers)[len(numbers) // 2]
